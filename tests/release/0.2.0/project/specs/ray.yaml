apiVersion: mlmanifest.dev/v1
kind: Experiment
name: ray
extends: ../team.yaml
framework: ray
image: registry.example.com/ray:2.50.0
command: python /src/train.py --tag "{{tag}}"
params: {tag: "two words"}
nodes: 2
gpus: 1
cpu: 4
files: {/src: src}
