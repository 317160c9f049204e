apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: trainjob
spec:
  runtimeRef:
    name: torch
  trainer:
    numNodes: 4
    image: registry.example.com/train:1
    command:
    - torchrun
    - train.py
    resourcesPerNode:
      limits:
        nvidia.com/gpu: 2
        cpu: 2000m
x-mlmanifest:
  labels:
    team: vision
  deadline: 1h
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: trainjob-hashed
spec:
  runtimeRef:
    name: torch
  trainer:
    numNodes: 4
    image: registry.example.com/train:1
    command:
    - torchrun
    - train.py
    resourcesPerNode:
      limits:
        nvidia.com/gpu: 2
        cpu: 2000m
x-mlmanifest:
  run: 2
  labels:
    team: vision
  deadline: 1h
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: torch
  labels:
    team: vision
spec:
  mlPolicy:
    numNodes: 2
    torch: {}
  template:
    spec:
      replicatedJobs:
      - name: node
        template:
          spec:
            parallelism: 1
            completions: 1
            template:
              spec:
                containers:
                - name: node
                  image: registry.example.com/train:1
                  command:
                  - python
                  - train.py
                  resources:
                    limits:
                      cpu: 2
                      memory: 4096Mi
                      nvidia.com/gpu: 1
          metadata:
            labels:
              trainer.kubeflow.org/trainjob-ancestor-step: trainer
