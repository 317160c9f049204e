# Keeps its name.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: adopted}
spec:
  pytorchReplicaSpecs:
    Master: &role {replicas: 1, template: {spec: {containers: [{name: pytorch, image: "example.com/fit:1"}]}}}
    Worker: *role
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {epochs: "4"}
