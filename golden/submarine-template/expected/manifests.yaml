---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: submarine-tensorboard-pvc
  labels:
    app.kubernetes.io/managed-by: mlmanifest
  annotations:
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  accessModes:
  - ReadWriteMany
  resources:
    requests:
      storage: 10Gi
---
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: tagger-large-28edb125
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: tagger-large
    mlmanifest.dev/run: tagger-large-28edb125
    submarine-experiment-name: tagger-large
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
spec:
  runPolicy:
    backoffLimit: 3
    cleanPodPolicy: Running
  tfReplicaSpecs:
    PS:
      replicas: 1
      restartPolicy: OnFailure
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: tagger-large
            mlmanifest.dev/run: tagger-large-28edb125
            sidecar.istio.io/inject: "false"
            submarine-experiment-name: tagger-large
          annotations:
            sidecar.istio.io/inject: "false"
        spec:
          containers:
          - name: tensorflow
            image: example.com/nlp:9
            command:
            - /bin/sh
            - -c
            - 'command -v bash >/dev/null && exec bash -c "$0"; exec /bin/sh -c "$0"'
            - "python tag.py --rate 0.001 | tee /logs/out.txt"
            resources:
              requests:
                cpu: "1"
                memory: 1G
              limits:
                cpu: "1"
                memory: 2G
            volumeMounts:
            - name: volume
              mountPath: /logs
              subPath: submarine-tensorboard/tagger-large
          volumes:
          - name: volume
            persistentVolumeClaim:
              claimName: submarine-tensorboard-pvc
    Worker:
      replicas: 4
      restartPolicy: OnFailure
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: tagger-large
            mlmanifest.dev/run: tagger-large-28edb125
            sidecar.istio.io/inject: "false"
            submarine-experiment-name: tagger-large
          annotations:
            sidecar.istio.io/inject: "false"
        spec:
          containers:
          - name: tensorflow
            image: example.com/nlp:9
            command:
            - /bin/sh
            - -c
            - 'command -v bash >/dev/null && exec bash -c "$0"; exec /bin/sh -c "$0"'
            - "python tag.py --rate 0.001 | tee /logs/out.txt"
            resources:
              requests:
                cpu: "1"
                memory: 8G
                nvidia.com/gpu: "1"
              limits:
                cpu: "1"
                memory: 16G
                nvidia.com/gpu: "1"
            volumeMounts:
            - name: volume
              mountPath: /logs
              subPath: submarine-tensorboard/tagger-large
            - name: mlmanifest-shm
              mountPath: /dev/shm
          nodeSelector:
            nvidia.com/gpu.present: "true"
          tolerations:
          - key: nvidia.com/gpu
            effect: NoSchedule
            operator: Exists
          volumes:
          - name: mlmanifest-shm
            emptyDir:
              medium: Memory
          - name: volume
            persistentVolumeClaim:
              claimName: submarine-tensorboard-pvc
