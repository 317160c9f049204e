apiVersion: batch/v1
kind: Job
metadata:
  name: job
spec:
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
      restartPolicy: Never
x-mlmanifest:
  labels:
    team: vision
  deadline: 1h
---
apiVersion: batch/v1
kind: Job
metadata:
  name: job-hashed
spec:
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
      restartPolicy: Never
x-mlmanifest:
  run: 2
  labels:
    team: vision
  deadline: 1h
