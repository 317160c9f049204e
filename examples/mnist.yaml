meta:
  name: mnist
  framework: PyTorch
  cmd: python train.py --epochs 5
environment:
  image: registry.example.com/mnist:1.4
spec:
  Master: {replicas: 1, resources: "cpu=4,memory=8Gi,gpu=1"}
  Worker: {replicas: 3, resources: "cpu=4,memory=8Gi,gpu=1"}
