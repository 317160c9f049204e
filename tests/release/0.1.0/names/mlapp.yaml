kind: MLApp
metadata: {name: app}
spec:
  tasks:
  - name: fit
    resources:
    - {name: worker, replicas: 2, image: "example.com/fit:1", command: python fit.py, resources: {accelerators: {gpu: 1}}}
