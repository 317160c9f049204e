# A parameter server, a service and claims.
kind: MLApp
metadata: {name: app}
spec:
  tasks:
  - name: fit
    resources:
    - {name: worker, replicas: 2, image: "example.com/fit:1", command: python fit.py, volumes: [{name: data}]}
    - {name: ps, replicas: 1, image: "example.com/fit:1", command: python serve.py, is_permanent: true}
  uix:
  - {name: board, image: "example.com/board:1", ports: [{port: 6006}], volumes: [{name: logs}]}
  volumes:
  - {name: data, clusterStorage: scratch}
  - {name: logs, persistentStorage: {storageName: logs, size: 5Gi}}
