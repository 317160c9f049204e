apiVersion: kubeflow.org/v1
kind: JAXJob
metadata: {name: imported}
spec:
  jaxReplicaSpecs:
    Worker: {template: {spec: {containers: [{name: jax, image: "example.com/fit:1"}]}}}
