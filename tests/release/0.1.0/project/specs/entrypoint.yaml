# A Submarine proposal. The Master differs from the Workers, which have no command.
name: entrypoint
environment: {image: "example.com/fit:1"}
spec:
  type: PyTorch
  Master: {resources: cpu=2}
  Worker: {replicas: 2, resources: cpu=1}
