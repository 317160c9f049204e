apiVersion: mlmanifest.dev/v1
kind: Experiment
name: sft
extends: team.yaml
command: torchrun train.py --config /config/small.yaml --lr {{lr}} --out /checkpoints/{{job.name}}
nodes: 2
gpus: 8
files: {/config: configs}
code: {git: "https://example.com/lab/train.git", revision: 3f2a9c1, secret: git-token}
sweep: [{lr: 1e-5}]
---
apiVersion: mlmanifest.dev/v1
kind: Experiment
name: chat
extends: team.yaml
retries: null
command: vllm serve /checkpoints/sft-lr-1e-5
gpus: 1
serve: {port: 8000, health: /health}
