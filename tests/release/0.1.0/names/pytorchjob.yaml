apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: imported}
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template: {spec: {containers: [{name: pytorch, image: "example.com/fit:1", resources: {limits: {nvidia.com/gpu: 1}}}]}}
