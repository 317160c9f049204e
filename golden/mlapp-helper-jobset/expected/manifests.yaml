---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: crawl-pages-c3551529
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: crawl-pages
    mlmanifest.dev/run: crawl-pages-c3551529
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
spec:
  network:
    enableDNSHostnames: true
    publishNotReadyAddresses: true
  replicatedJobs:
  - name: fetcher
    replicas: 1
    template:
      spec:
        backoffLimit: 0
        completionMode: Indexed
        completions: 2
        parallelism: 2
        template:
          metadata:
            labels:
              app.kubernetes.io/managed-by: mlmanifest
              mlmanifest.dev/job: crawl-pages
              mlmanifest.dev/run: crawl-pages-c3551529
          spec:
            containers:
            - name: main
              image: example.com/crawl:1
              imagePullPolicy: Always
              command:
              - /bin/sh
              - -c
              - 'command -v bash >/dev/null && exec bash -c "$0"; exec /bin/sh -c "$0"'
              - |-
                cd "$HOME"
                fetch --shard $REPLICA_INDEX --queue $QUEUE_NODES
              env:
              - name: MLM_JOB
                valueFrom:
                  fieldRef:
                    fieldPath: "metadata.labels['jobset.sigs.k8s.io/jobset-name']"
              - name: FETCHER_HOSTS
                value: $(MLM_JOB)-fetcher-0-0.$(MLM_JOB),$(MLM_JOB)-fetcher-0-1.$(MLM_JOB)
              - name: FETCHER_NODES
                value: $(MLM_JOB)-fetcher-0-0.$(MLM_JOB),$(MLM_JOB)-fetcher-0-1.$(MLM_JOB)
              - name: QUEUE_HOSTS
                value: $(MLM_JOB)-queue-0-0.$(MLM_JOB)
              - name: QUEUE_NODES
                value: $(MLM_JOB)-queue-0-0.$(MLM_JOB):6379
              - name: REPLICA_INDEX
                valueFrom:
                  fieldRef:
                    fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"
              - name: POD_NAME
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.name
              - name: PROJECT_NAME
                value: crawl
              - name: GPU_COUNT
                value: "0"
              - name: BUILD_ID
                value: "3277133097"
              - name: TASK_NAME
                value: pages
            restartPolicy: Never
  - name: queue
    replicas: 1
    template:
      spec:
        backoffLimit: 0
        completionMode: Indexed
        completions: 1
        parallelism: 1
        template:
          metadata:
            labels:
              app.kubernetes.io/managed-by: mlmanifest
              mlmanifest.dev/job: crawl-pages
              mlmanifest.dev/run: crawl-pages-c3551529
          spec:
            containers:
            - name: main
              image: redis:7
              imagePullPolicy: Always
              command:
              - /bin/sh
              - -c
              - 'command -v bash >/dev/null && exec bash -c "$0"; exec /bin/sh -c "$0"'
              - |-
                cd "$HOME"
                redis-server
              env:
              - name: MLM_JOB
                valueFrom:
                  fieldRef:
                    fieldPath: "metadata.labels['jobset.sigs.k8s.io/jobset-name']"
              - name: FETCHER_HOSTS
                value: $(MLM_JOB)-fetcher-0-0.$(MLM_JOB),$(MLM_JOB)-fetcher-0-1.$(MLM_JOB)
              - name: FETCHER_NODES
                value: $(MLM_JOB)-fetcher-0-0.$(MLM_JOB),$(MLM_JOB)-fetcher-0-1.$(MLM_JOB)
              - name: QUEUE_HOSTS
                value: $(MLM_JOB)-queue-0-0.$(MLM_JOB)
              - name: QUEUE_NODES
                value: $(MLM_JOB)-queue-0-0.$(MLM_JOB):6379
              - name: REPLICA_INDEX
                value: "0"
              - name: POD_NAME
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.name
              - name: PROJECT_NAME
                value: crawl
              - name: GPU_COUNT
                value: "0"
              - name: BUILD_ID
                value: "3277133097"
              - name: TASK_NAME
                value: pages
              ports:
              - name: cluster-port
                containerPort: 6379
            restartPolicy: Never
  successPolicy:
    operator: All
    targetReplicatedJobs:
    - fetcher
