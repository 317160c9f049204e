apiVersion: batch/v1
kind: Job
metadata:
  name: expiring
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
  ttlSecondsAfterFinished: 60
x-mlmanifest:
  run: 1
  labels:
    team: vision
  deadline: 1h
