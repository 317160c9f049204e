apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata: {generateName: paddle-}
spec:
  paddleReplicaSpecs:
    Worker: {replicas: 2, template: {spec: {containers: [{name: paddle, image: "example.com/paddle:1"}]}}}
