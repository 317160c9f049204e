apiVersion: mlmanifest.dev/v1
kind: Experiment
name: torch
extends: ../team.yaml
command: torchrun /src/train.py --config /etc/model.toml --out /ckpt/{{run.name}}
nodes: 2
gpus: 4
retries: 2
grace: 2m
files: {/src: src, /etc/model.toml: model.toml}
mounts: {/ckpt: {storage: default}}
