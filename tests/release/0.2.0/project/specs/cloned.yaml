apiVersion: mlmanifest.dev/v1
kind: Experiment
name: cloned
extends: ../team.yaml
command: [torchrun, train.py, "--note={{note}}"]
gpus: 1
params: {note: "it's 100%"}
code: {git: "https://example.com/lab/train.git", revision: 3f2a9c1, secret: git}
run: 2
