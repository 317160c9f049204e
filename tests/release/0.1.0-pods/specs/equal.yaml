meta:
  name: equal
  framework: PyTorch
  cmd: trap exit TERM; sleep 3600 & wait
environment:
  image: local/busybox:1
spec:
  Master: {replicas: 1, resources: "cpu=10m,memory=32Mi"}
  Worker: {replicas: 1, resources: "cpu=10m,memory=32Mi"}
