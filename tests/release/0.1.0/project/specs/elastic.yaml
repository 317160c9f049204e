# A Submarine template, and its submission.
name: elastic
parameters: [{name: epochs, required: true}]
experimentSpec:
  meta: {name: elastic, framework: PyTorch, cmd: "torchrun fit.py --epochs {{epochs}}"}
  environment: {image: "example.com/fit:1"}
  spec: {Worker: {replicas: 2, resources: cpu=1}}
---
name: elastic
params: {epochs: 4}
x-mlmanifest: {elastic: {min: 1, max: 4}, nprocPerNode: 2}
