apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: volcanojob
spec:
  tasks:
  - name: workers
    replicas: 3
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
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: volcanojob-hashed
spec:
  tasks:
  - name: workers
    replicas: 3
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
