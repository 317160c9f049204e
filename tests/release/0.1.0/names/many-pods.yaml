kind: MLApp
metadata: {name: a-name-that-is-long-enough-to-be-cut-on-any-target}
spec:
  tasks:
  - name: fit
    resources:
    - {name: a-long-role-name, replicas: 101, image: "example.com/fit:1", command: python fit.py}
