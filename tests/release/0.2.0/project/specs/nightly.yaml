apiVersion: mlmanifest.dev/v1
kind: Experiment
name: nightly
extends: ../team.yaml
command: torchrun /src/train.py --out /ckpt/{{run.name}}
schedule: "30 3 * * *"
timeZone: Europe/Berlin
files: {/src: src}
mounts: {/ckpt: {storage: default}}
