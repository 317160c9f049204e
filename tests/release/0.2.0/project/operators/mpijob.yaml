apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: mpijob
spec:
  runPolicy:
    cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
          - name: train
            image: registry.example.com/train:1
            command:
            - mpirun
            - ./train
            resources:
              limits:
                cpu: 2
                memory: 4096Mi
    Worker:
      replicas: 2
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
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: mpijob-hashed
spec:
  runPolicy:
    cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
          - name: train
            image: registry.example.com/train:1
            command:
            - mpirun
            - ./train
            resources:
              limits:
                cpu: 2
                memory: 4096Mi
    Worker:
      replicas: 2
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
