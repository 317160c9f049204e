---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: uneven-8a1c767f
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: uneven
    mlmanifest.dev/run: uneven-8a1c767f
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    kustomize.toolkit.fluxcd.io/substitute: disabled
spec:
  mlPolicy:
    numNodes: 1
  template:
    spec:
      failurePolicy:
        maxRestarts: 3
        restartStrategy: BlockingRecreate
        rules:
        - name: deadline
          action: FailJobSet
          onJobFailureReasons:
          - DeadlineExceeded
        - name: preempted
          action: RestartJobSetAndIgnoreMaxRestarts
          onJobFailureReasons:
          - PodFailurePolicy
      network:
        enableDNSHostnames: true
        publishNotReadyAddresses: true
      replicatedJobs:
      - name: master
        replicas: 1
        template:
          metadata:
            labels:
              trainer.kubeflow.org/trainjob-ancestor-step: trainer
          spec:
            backoffLimit: 0
            completionMode: Indexed
            completions: 1
            parallelism: 1
            podFailurePolicy:
              rules:
              - action: FailJob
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
                  sidecar.istio.io/inject: "false"
              spec:
                containers:
                - name: node
                  image: example.com/ddp:1
                  command:
                  - python
                  - ddp.py
                  env:
                  - name: MLM_JOB
                    valueFrom:
                      fieldRef:
                        fieldPath: "metadata.labels['jobset.sigs.k8s.io/jobset-name']"
                  - name: PYTHONUNBUFFERED
                    value: "1"
                  - name: PET_NPROC_PER_NODE
                    value: auto
                  - name: PET_NNODES
                    value: "3"
                  - name: MASTER_ADDR
                    value: $(MLM_JOB)-master-0-0.$(MLM_JOB)
                  - name: MASTER_PORT
                    value: "23456"
                  - name: PET_MASTER_ADDR
                    value: $(MLM_JOB)-master-0-0.$(MLM_JOB)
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
      - name: worker
        replicas: 1
        template:
          spec:
            backoffLimit: 0
            completionMode: Indexed
            completions: 2
            parallelism: 2
            podFailurePolicy:
              rules:
              - action: FailJob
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
                        fieldPath: "metadata.labels['jobset.sigs.k8s.io/jobset-name']"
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
                    value: $(MLM_JOB)-master-0-0.$(MLM_JOB)
                  - name: MASTER_PORT
                    value: "23456"
                  - name: PET_MASTER_ADDR
                    value: $(MLM_JOB)-master-0-0.$(MLM_JOB)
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
      successPolicy:
        operator: All
        targetReplicatedJobs:
        - master
        - worker
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: uneven-8a1c767f
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: uneven
    mlmanifest.dev/run: uneven-8a1c767f
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
spec:
  runtimeRef:
    kind: TrainingRuntime
    name: uneven-8a1c767f
    apiGroup: trainer.kubeflow.org
  trainer:
    numNodes: 1
