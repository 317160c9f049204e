apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: imported
spec:
  pytorchReplicaSpecs:
    Master: &role
      replicas: 1
      template:
        spec:
          containers:
          - name: pytorch
            image: local/busybox:1
            command: [sh, -c, "trap exit TERM; sleep 3600 & wait"]
    Worker: *role
