apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata: {name: imported}
spec:
  paddleReplicaSpecs:
    Worker: {template: {spec: {containers: [{name: paddle, image: "example.com/fit:1"}]}}}
