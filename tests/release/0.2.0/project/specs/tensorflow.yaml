apiVersion: mlmanifest.dev/v1
kind: Experiment
name: tensorflow
extends: ../team.yaml
framework: tensorflow
command: python /src/train.py
nodes: 2
gpus: 1
files: {/src: src}
