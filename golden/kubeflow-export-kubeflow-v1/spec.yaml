apiVersion: kubeflow.org/v1beta2
kind: PyTorchJob
metadata:
  name: segmenter
  namespace: vision
  uid: 00000000-0000-4000-8000-000000000001
  resourceVersion: "812"
  labels: {kueue.x-k8s.io/queue-name: vision}
spec:
  backoffLimit: 2
  nprocPerNode: 2
  pytorchReplicaSpecs:
    Master:
      restartPolicy: OnFailure
      template: &pod
        metadata: {creationTimestamp: null}
        spec:
          containers:
          - name: pytorch
            image: example.com/segmenter:4
            command: [torchrun, train.py, "--node=$(NODE)"]
            env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
            resources: {limits: {nvidia.com/gpu: 2, memory: 32768Mi}}
            volumeMounts: [{name: keys, mountPath: /keys}]
          volumes: [{name: keys, secret: {secretName: keys, defaultMode: 0400}}]
    Worker: {replicas: 3, restartPolicy: OnFailure, template: *pod}
status: {startTime: "2025-01-01T00:00:00Z"}
