apiVersion: mlmanifest.dev/v1
kind: Experiment
name: fit
image: registry.example.com/train:1
command: python /src/train.py
files: {/src: src}
