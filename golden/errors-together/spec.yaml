kind: MLApp
metadata: {name: broken}
spec:
  tasks:
  - name: train
    resources:
    - name: worker
      replicas: 1
      image: Example/Trainer
      command: python train.py
      workdirr: /app
      maxRestartCount: many
      env: [{name: DB_URL, value: "postgres://app:not-a-real-password@db/app"}]
      resources: {limits: {memory: 4GB}}
x-mlmanifest:
  quue: research
  pod: {spec: {hostIPc: true}}
