# Submarine's older job spec. The Master differs from the Workers, which have a command.
name: uneven
librarySpec: {name: PyTorch, image: "example.com/fit:1", cmd: python fit.py}
taskSpecs:
  Master: {resources: cpu=2}
  Worker: {replicas: 2, resources: cpu=1}
x-mlmanifest: {run: 3}
