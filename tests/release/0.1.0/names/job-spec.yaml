name: older
librarySpec: {name: PyTorch, version: "2.1", image: "example.com/fit:1", cmd: python fit.py, envVars: {A: "1"}}
submitterSpec: {type: k8s, namespace: lab}
taskSpecs:
  Worker: {name: worker, replicas: 2, resources: "cpu=1,memory=4Gi,gpu=1"}
