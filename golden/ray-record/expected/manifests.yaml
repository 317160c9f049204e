---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: spec-babef8f5
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: spec
    mlmanifest.dev/run: spec-babef8f5
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
spec:
  entrypoint: "python prepare.py && python fit.py"
  rayClusterSpec:
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {}
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: spec
            mlmanifest.dev/run: spec-babef8f5
        spec:
          containers:
          - name: ray-head
            image: rayproject/ray:2.40.0-gpu
            env:
            - name: STORE_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: spec-credentials
                  key: STORE_PASSWORD
            resources:
              requests:
                cpu: "1"
                memory: 4Gi
              limits:
                cpu: "1"
                memory: 4Gi
    rayVersion: "2.40.0"
    workerGroupSpecs:
    - groupName: worker
      replicas: 1
      maxReplicas: 3
      minReplicas: 1
      rayStartParams: {}
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: spec
            mlmanifest.dev/run: spec-babef8f5
        spec:
          containers:
          - name: ray-worker
            image: rayproject/ray:2.40.0-gpu
            env:
            - name: STORE_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: spec-credentials
                  key: STORE_PASSWORD
            resources:
              requests:
                cpu: "1"
                memory: 16Gi
              limits:
                cpu: "1"
                memory: 16Gi
                nvidia.com/gpu: "2"
          nodeSelector:
            nvidia.com/gpu.present: "true"
          tolerations:
          - key: nvidia.com/gpu
            effect: NoSchedule
            operator: Exists
  runtimeEnvYAML: |
    env_vars:
      MAX_WORKERS: "3"
      MIN_WORKERS: "1"
      NUM_GPUS: "2"
      RAY_IMAGE: rayproject/ray:2.40.0-gpu
      SHUFFLE: "on"
      WORKER_MEMORY: 16Gi
    pip:
      packages:
      - lightgbm
      pip_check: false
  shutdownAfterJobFinishes: true
  submissionMode: HTTPMode
