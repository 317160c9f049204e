apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: jobset
spec:
  replicatedJobs:
  - name: workers
    template:
      spec:
        parallelism: 2
        completions: 2
        template:
          spec:
            containers:
            - name: train
              image: registry.example.com/train:1
              command:
              - python
              - train.py
              resources:
                limits:
                  cpu: 2
                  memory: 4096Mi
                  nvidia.com/gpu: 1
    replicas: 3
x-mlmanifest:
  labels:
    team: vision
  deadline: 1h
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: jobset-hashed
spec:
  replicatedJobs:
  - name: workers
    template:
      spec:
        parallelism: 2
        completions: 2
        template:
          spec:
            containers:
            - name: train
              image: registry.example.com/train:1
              command:
              - python
              - train.py
              resources:
                limits:
                  cpu: 2
                  memory: 4096Mi
                  nvidia.com/gpu: 1
    replicas: 3
x-mlmanifest:
  run: 2
  labels:
    team: vision
  deadline: 1h
