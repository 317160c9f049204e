apiVersion: mlmanifest.dev/v1
kind: Experiment
name: other
image: registry.example.com/train:1
command: python other.py
