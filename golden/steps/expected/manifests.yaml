---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: default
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
      storage: 100Gi
---
apiVersion: v1
kind: Service
metadata:
  name: refresh
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: refresh
    mlmanifest.dev/run: refresh
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    mlmanifest.dev/run: refresh
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: refresh
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: refresh
    mlmanifest.dev/run: refresh
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels:
        app.kubernetes.io/managed-by: mlmanifest
        mlmanifest.dev/job: refresh
        mlmanifest.dev/run: refresh
    spec:
      activeDeadlineSeconds: 21600
      backoffLimitPerIndex: 0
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
            mlmanifest.dev/job: refresh
            mlmanifest.dev/run: refresh
          annotations:
            mlmanifest.dev/peer-service: refresh
        spec:
          containers:
          - name: main
            image: registry.example.com/words:1
            command:
            - torchrun
            - refresh.py
            - --out
            - $(MLM_RUN)
            env:
            - name: MLM_RUN
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"
            - name: MLM_JOB
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.annotations['mlmanifest.dev/peer-service']"
            - name: PYTHONUNBUFFERED
              value: "1"
            - name: PET_NPROC_PER_NODE
              value: "1"
            - name: PET_NNODES
              value: "2"
            - name: MASTER_ADDR
              value: $(MLM_RUN)-0.$(MLM_JOB)
            - name: MASTER_PORT
              value: "23456"
            - name: PET_MASTER_ADDR
              value: $(MLM_RUN)-0.$(MLM_JOB)
            - name: PET_MASTER_PORT
              value: "23456"
            - name: WORLD_SIZE
              value: "2"
            - name: NNODES
              value: "2"
            - name: NPROC_PER_NODE
              value: "1"
            - name: RANK
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"
            - name: PET_NODE_RANK
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"
            - name: NODE_RANK
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"
          restartPolicy: Never
          subdomain: refresh
  schedule: "0 4 * * 1"
  startingDeadlineSeconds: 600
  timeZone: Asia/Tokyo
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: words-count-b6b8d54d
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: words-count
    mlmanifest.dev/run: words-count-b6b8d54d
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
rules:
- apiGroups:
  - argoproj.io
  resources:
  - workflowtaskresults
  verbs:
  - create
  - patch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
- apiGroups:
  - batch
  resourceNames:
  - words-count-b6b8d54d
  - words-fetch-90fdd500
  resources:
  - jobs
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: words-count-b6b8d54d
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: words-count
    mlmanifest.dev/run: words-count-b6b8d54d
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
roleRef:
  kind: Role
  name: words-count-b6b8d54d
  apiGroup: rbac.authorization.k8s.io
subjects:
- kind: ServiceAccount
  name: steps
---
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: words-count-b6b8d54d
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: words-count
    mlmanifest.dev/run: words-count-b6b8d54d
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    mlmanifest.dev/after: words-fetch-90fdd500
spec:
  entrypoint: steps
  podGC:
    strategy: OnPodSuccess
  podMetadata:
    labels:
      app.kubernetes.io/managed-by: mlmanifest
  serviceAccountName: steps
  templates:
  - name: steps
    dag:
      failFast: false
      tasks:
      - name: after-job-words-fetch
        template: after-job-words-fetch
      - name: create-job-words-count
        depends: after-job-words-fetch.Succeeded
        template: create-job-words-count
      - name: watch-job-words-count
        depends: "create-job-words-count.Succeeded || create-job-words-count.Failed || create-job-words-count.Errored"
        template: watch-job-words-count
  - name: after-job-words-fetch
    resource:
      action: get
      failureCondition: status.conditions.0.type=Failed,status.conditions.1.type=Failed,status.conditions.2.type=Failed
      manifest: |
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: words-fetch-90fdd500
      successCondition: status.completionTime
    retryStrategy:
      backoff:
        duration: 1m
      expression: "not (lastRetry.message matches 'failure condition')"
      limit: "60"
      retryPolicy: Always
  - name: create-job-words-count
    resource:
      action: create
      manifest: |
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: words-count-b6b8d54d
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: words-count
            mlmanifest.dev/run: words-count-b6b8d54d
          annotations:
            kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
            mlmanifest.dev/after: words-fetch-90fdd500
          ownerReferences:
          - apiVersion: argoproj.io/v1alpha1
            kind: Workflow
            name: "{{workflow.name}}"
            uid: "{{workflow.uid}}"
        spec:
          backoffLimit: 1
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
                mlmanifest.dev/job: words-count
                mlmanifest.dev/run: words-count-b6b8d54d
            spec:
              containers:
              - name: main
                image: registry.example.com/words:1
                command:
                - count
                - /data/words-fetch-90fdd500
                - --format
                - "\u007b{ .word }} costs \u0024\u0024$1"
                env:
                - name: NNODES
                  value: "1"
                - name: NPROC_PER_NODE
                  value: "1"
                - name: MASTER_ADDR
                  value: localhost
                - name: MASTER_PORT
                  value: "29500"
                - name: NODE_RANK
                  value: "0"
                volumeMounts:
                - name: store-default
                  mountPath: /data
              restartPolicy: Never
              securityContext:
                fsGroup: 65533
                fsGroupChangePolicy: OnRootMismatch
              volumes:
              - name: store-default
                persistentVolumeClaim:
                  claimName: default
    retryStrategy:
      backoff:
        duration: 1m
      expression: "not (lastRetry.message matches 'already exists')"
      limit: "3"
      retryPolicy: Always
  - name: watch-job-words-count
    resource:
      action: get
      failureCondition: status.conditions.0.type=Failed,status.conditions.1.type=Failed,status.conditions.2.type=Failed
      manifest: |
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: words-count-b6b8d54d
      successCondition: status.completionTime
    retryStrategy:
      backoff:
        duration: 1m
      expression: "not (lastRetry.message matches 'failure condition|not found|been deleted')"
      limit: "60"
      retryPolicy: Always
  ttlStrategy:
    secondsAfterCompletion: 2147483647
    secondsAfterFailure: 2147483647
    secondsAfterSuccess: 2147483647
---
apiVersion: batch/v1
kind: Job
metadata:
  name: words-fetch-90fdd500
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: words-fetch
    mlmanifest.dev/run: words-fetch-90fdd500
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
spec:
  backoffLimit: 0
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
        mlmanifest.dev/job: words-fetch
        mlmanifest.dev/run: words-fetch-90fdd500
    spec:
      containers:
      - name: main
        image: registry.example.com/words:1
        command:
        - fetch
        - --into
        - /data/words-fetch-90fdd500
        env:
        - name: NNODES
          value: "1"
        - name: NPROC_PER_NODE
          value: "1"
        - name: MASTER_ADDR
          value: localhost
        - name: MASTER_PORT
          value: "29500"
        - name: NODE_RANK
          value: "0"
        volumeMounts:
        - name: store-default
          mountPath: /data
      restartPolicy: Never
      securityContext:
        fsGroup: 65533
        fsGroupChangePolicy: OnRootMismatch
      volumes:
      - name: store-default
        persistentVolumeClaim:
          claimName: default
