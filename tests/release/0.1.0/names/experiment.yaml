meta: {name: fit, framework: PyTorch, cmd: python fit.py}
environment: {image: "example.com/fit:1"}
spec:
  Worker: {replicas: 2, resources: "cpu=1,memory=4Gi,gpu=1"}
