name: proposed
cmd: python fit.py
envVars: {A: "1"}
code: {mode: docker, url: "example.com/fit:1"}
spec: {type: TensorFlow, Ps: {resources: cpu=1}, Worker: {replicas: 2, resources: cpu=2}}
