meta:
  name: resnet
  framework: PyTorch
  cmd: torchrun train.py --lr 0.1 --out /checkpoints/resnet
environment:
  image: registry.example.com/vision/resnet:3.0
spec:
  Master: {replicas: 1, resources: "cpu=16,memory=64Gi,gpu=2"}
  Worker: {replicas: 1, resources: "cpu=16,memory=64Gi,gpu=2"}
x-mlmanifest:
  gpu: h100
  queue: research
  retries: 2
  mounts: {/checkpoints: {storage: checkpoints}}
  tensorboard: true
