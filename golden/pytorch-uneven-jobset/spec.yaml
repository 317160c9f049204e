name: uneven
librarySpec: {name: PyTorch, image: "example.com/ddp:1", cmd: python ddp.py}
taskSpecs:
  Master: {replicas: 1, resources: "cpu=4,memory=8Gi"}
  Worker: {replicas: 2, resources: "cpu=2,memory=4Gi"}
