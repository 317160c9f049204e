apiVersion: mlmanifest.dev/v1
kind: Experiment
name: jax
extends: ../team.yaml
framework: jax
command: python /src/train.py
nodes: 2
gpus: 1
files: {/src: src}
