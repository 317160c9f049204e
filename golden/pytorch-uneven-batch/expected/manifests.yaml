---
apiVersion: v1
kind: Service
metadata:
  name: uneven-8a1c767f
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: uneven
    mlmanifest.dev/run: uneven-8a1c767f
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    mlmanifest.dev/run: uneven-8a1c767f
---
apiVersion: batch/v1
kind: Job
metadata:
  name: uneven-8a1c767f-master
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: uneven
    mlmanifest.dev/run: uneven-8a1c767f
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
spec:
  backoffLimit: 3
  completionMode: Indexed
  completions: 1
  parallelism: 1
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - status: "True"
        type: DisruptionTarget
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: mlmanifest
        mlmanifest.dev/job: uneven
        mlmanifest.dev/run: uneven-8a1c767f
        sidecar.istio.io/inject: "false"
      annotations:
        mlmanifest.dev/peer-service: uneven-8a1c767f
        sidecar.istio.io/inject: "false"
    spec:
      containers:
      - name: main
        image: example.com/ddp:1
        command:
        - python
        - ddp.py
        env:
        - name: MLM_JOB
          valueFrom:
            fieldRef:
              fieldPath: "metadata.annotations['mlmanifest.dev/peer-service']"
        - name: PYTHONUNBUFFERED
          value: "1"
        - name: PET_NPROC_PER_NODE
          value: auto
        - name: PET_NNODES
          value: "3"
        - name: MASTER_ADDR
          value: $(MLM_JOB)-master-0.$(MLM_JOB)
        - name: MASTER_PORT
          value: "23456"
        - name: PET_MASTER_ADDR
          value: $(MLM_JOB)-master-0.$(MLM_JOB)
        - name: PET_MASTER_PORT
          value: "23456"
        - name: WORLD_SIZE
          value: "3"
        - name: RANK
          value: "0"
        - name: PET_NODE_RANK
          value: "0"
        resources:
          limits:
            cpu: "4"
            memory: 8Gi
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      restartPolicy: Never
      subdomain: uneven-8a1c767f
---
apiVersion: batch/v1
kind: Job
metadata:
  name: uneven-8a1c767f-worker
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: uneven
    mlmanifest.dev/run: uneven-8a1c767f
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    kustomize.toolkit.fluxcd.io/substitute: disabled
spec:
  backoffLimitPerIndex: 3
  completionMode: Indexed
  completions: 2
  maxFailedIndexes: 0
  parallelism: 2
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - status: "True"
        type: DisruptionTarget
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: mlmanifest
        mlmanifest.dev/job: uneven
        mlmanifest.dev/run: uneven-8a1c767f
        sidecar.istio.io/inject: "false"
      annotations:
        mlmanifest.dev/peer-service: uneven-8a1c767f
        sidecar.istio.io/inject: "false"
    spec:
      containers:
      - name: main
        image: example.com/ddp:1
        command:
        - /bin/sh
        - -c
        - 'export RANK=$$((MLM_INDEX + 1)) PET_NODE_RANK=$$((MLM_INDEX + 1)); exec "$@"'
        - sh
        - python
        - ddp.py
        env:
        - name: MLM_JOB
          valueFrom:
            fieldRef:
              fieldPath: "metadata.annotations['mlmanifest.dev/peer-service']"
        - name: MLM_INDEX
          valueFrom:
            fieldRef:
              fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"
        - name: PYTHONUNBUFFERED
          value: "1"
        - name: PET_NPROC_PER_NODE
          value: auto
        - name: PET_NNODES
          value: "3"
        - name: MASTER_ADDR
          value: $(MLM_JOB)-master-0.$(MLM_JOB)
        - name: MASTER_PORT
          value: "23456"
        - name: PET_MASTER_ADDR
          value: $(MLM_JOB)-master-0.$(MLM_JOB)
        - name: PET_MASTER_PORT
          value: "23456"
        - name: WORLD_SIZE
          value: "3"
        resources:
          limits:
            cpu: "2"
            memory: 4Gi
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      restartPolicy: Never
      subdomain: uneven-8a1c767f
