apiVersion: mlmanifest.dev/v1
kind: Experiment
name: xgboost
extends: ../team.yaml
framework: xgboost
command: python /src/train.py
nodes: 2
gpus: 1
files: {/src: src}
