apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rayjob
spec:
  entrypoint: python train.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - name: head
            image: registry.example.com/train:1
            resources:
              limits:
                cpu: 2
                memory: 4096Mi
    workerGroupSpecs:
    - groupName: gpu
      replicas: 2
      numOfHosts: 2
      template:
        spec:
          containers:
          - name: train
            image: registry.example.com/train:1
            resources:
              limits:
                cpu: 2
                memory: 4096Mi
                nvidia.com/gpu: 1
x-mlmanifest:
  labels:
    team: vision
  deadline: 1h
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rayjob-hashed
spec:
  entrypoint: python train.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - name: head
            image: registry.example.com/train:1
            resources:
              limits:
                cpu: 2
                memory: 4096Mi
    workerGroupSpecs:
    - groupName: gpu
      replicas: 2
      numOfHosts: 2
      template:
        spec:
          containers:
          - name: train
            image: registry.example.com/train:1
            resources:
              limits:
                cpu: 2
                memory: 4096Mi
                nvidia.com/gpu: 1
x-mlmanifest:
  run: 2
  labels:
    team: vision
  deadline: 1h
