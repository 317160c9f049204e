apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {name: imported}
spec:
  successPolicy: AllWorkers
  tfReplicaSpecs:
    Ps: {template: {spec: {containers: [{name: tensorflow, image: "example.com/fit:1"}]}}}
    Worker: {template: {spec: {containers: [{name: tensorflow, image: "example.com/fit:1"}]}}}
