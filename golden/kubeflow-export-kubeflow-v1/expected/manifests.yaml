---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: segmenter
  namespace: vision
  labels:
    kueue.x-k8s.io/queue-name: vision
spec:
  nprocPerNode: "2"
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: pytorch
            image: example.com/segmenter:4
            command:
            - torchrun
            - train.py
            - --node=$(NODE)
            env:
            - name: NODE
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            resources:
              limits:
                memory: 32Gi
                nvidia.com/gpu: "2"
            volumeMounts:
            - name: keys
              mountPath: /keys
          volumes:
          - name: keys
            secret:
              defaultMode: 256
              secretName: keys
    Worker:
      replicas: 3
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: pytorch
            image: example.com/segmenter:4
            command:
            - torchrun
            - train.py
            - --node=$(NODE)
            env:
            - name: NODE
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            resources:
              limits:
                memory: 32Gi
                nvidia.com/gpu: "2"
            volumeMounts:
            - name: keys
              mountPath: /keys
          volumes:
          - name: keys
            secret:
              defaultMode: 256
              secretName: keys
  runPolicy:
    backoffLimit: 2
