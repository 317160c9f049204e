---
apiVersion: v1
kind: Service
metadata:
  name: crawl-pages-c3551529
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: crawl-pages
    mlmanifest.dev/run: crawl-pages-c3551529
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    mlmanifest.dev/run: crawl-pages-c3551529
---
apiVersion: batch/v1
kind: Job
metadata:
  name: crawl-pages-c3551529-fetcher
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: crawl-pages
    mlmanifest.dev/run: crawl-pages-c3551529
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    kustomize.toolkit.fluxcd.io/substitute: disabled
spec:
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
        mlmanifest.dev/job: crawl-pages
        mlmanifest.dev/run: crawl-pages-c3551529
      annotations:
        mlmanifest.dev/peer-service: crawl-pages-c3551529
    spec:
      containers:
      - name: main
        image: example.com/crawl:1
        imagePullPolicy: Always
        command:
        - /bin/sh
        - -c
        - |
          # Runs its arguments. A shell passes no SIGTERM on, so this sends it to the programs that the shell started.
          inspect() { read -r line <"/proc/$1/stat" && set -- ${line##*) } && state=$1 traps=$$((${32} & 16392)) code=${50}; }
          ended() { while inspect "$1" && [ "$state" != Z ]; do sleep 1; done; }
          signal() {
            inspect "$1" && case $line:$traps:$$(readlink "/proc/$1/exe") in
              *\(tee\)* | *\(cat\)* | *\(grep\)* | *\(sed\)* | *awk\)* | *\(ts\)* | *\(tr\)* | *\(gzip\)*) return ;;
              *:16384:*) ;; # it traps SIGTERM itself
              */sh | */?ash | */busybox) # held still, a shell starts nothing more, and its children keep their status
                kill -STOP "$1"
                for child in $$(cat "/proc/$1/task/$1/children"); do signal "$child"; done
                shells="$shells $1" && return ;;
            esac && kill "$1" && programs="$programs $1"
          }
          stop() {
            shells= programs= status=
            signal "$job"
            for pid in $programs; do ended "$pid"; inspect "$pid" && [ "${status:-0}" = 0 ] && status=$$((code & 127 ? 128 + (code & 127) : code >> 8)); done
            [ -z "$shells" ] || sleep 1 # for tee and its like to write the last lines
            for pid in $shells; do kill "$pid"; kill -CONT "$pid"; ended "$pid"; done
            wait "$job"
            exit "${status:-$?}"
          }
          "$@" &
          job=$!
          trap 'stop 2>/dev/null' TERM
          wait "$job"
        - sh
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
              fieldPath: "metadata.annotations['mlmanifest.dev/peer-service']"
        - name: FETCHER_HOSTS
          value: $(MLM_JOB)-fetcher-0.$(MLM_JOB),$(MLM_JOB)-fetcher-1.$(MLM_JOB)
        - name: FETCHER_NODES
          value: $(MLM_JOB)-fetcher-0.$(MLM_JOB),$(MLM_JOB)-fetcher-1.$(MLM_JOB)
        - name: QUEUE_HOSTS
          value: $(MLM_JOB)-queue-0.$(MLM_JOB)
        - name: QUEUE_NODES
          value: $(MLM_JOB)-queue-0.$(MLM_JOB):6379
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
      subdomain: crawl-pages-c3551529
---
apiVersion: batch/v1
kind: Job
metadata:
  name: crawl-pages-c3551529-queue
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: crawl-pages
    mlmanifest.dev/run: crawl-pages-c3551529
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    kustomize.toolkit.fluxcd.io/substitute: disabled
    mlmanifest.dev/helper: "true"
spec:
  backoffLimit: 0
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
        mlmanifest.dev/job: crawl-pages
        mlmanifest.dev/run: crawl-pages-c3551529
      annotations:
        mlmanifest.dev/peer-service: crawl-pages-c3551529
    spec:
      containers:
      - name: main
        image: redis:7
        imagePullPolicy: Always
        command:
        - /bin/sh
        - -c
        - |
          # Runs its arguments. A shell passes no SIGTERM on, so this sends it to the programs that the shell started.
          inspect() { read -r line <"/proc/$1/stat" && set -- ${line##*) } && state=$1 traps=$$((${32} & 16392)) code=${50}; }
          ended() { while inspect "$1" && [ "$state" != Z ]; do sleep 1; done; }
          signal() {
            inspect "$1" && case $line:$traps:$$(readlink "/proc/$1/exe") in
              *\(tee\)* | *\(cat\)* | *\(grep\)* | *\(sed\)* | *awk\)* | *\(ts\)* | *\(tr\)* | *\(gzip\)*) return ;;
              *:16384:*) ;; # it traps SIGTERM itself
              */sh | */?ash | */busybox) # held still, a shell starts nothing more, and its children keep their status
                kill -STOP "$1"
                for child in $$(cat "/proc/$1/task/$1/children"); do signal "$child"; done
                shells="$shells $1" && return ;;
            esac && kill "$1" && programs="$programs $1"
          }
          stop() {
            shells= programs= status=
            signal "$job"
            for pid in $programs; do ended "$pid"; inspect "$pid" && [ "${status:-0}" = 0 ] && status=$$((code & 127 ? 128 + (code & 127) : code >> 8)); done
            [ -z "$shells" ] || sleep 1 # for tee and its like to write the last lines
            for pid in $shells; do kill "$pid"; kill -CONT "$pid"; ended "$pid"; done
            wait "$job"
            exit "${status:-$?}"
          }
          "$@" &
          job=$!
          trap 'stop 2>/dev/null' TERM
          wait "$job"
        - sh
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
              fieldPath: "metadata.annotations['mlmanifest.dev/peer-service']"
        - name: FETCHER_HOSTS
          value: $(MLM_JOB)-fetcher-0.$(MLM_JOB),$(MLM_JOB)-fetcher-1.$(MLM_JOB)
        - name: FETCHER_NODES
          value: $(MLM_JOB)-fetcher-0.$(MLM_JOB),$(MLM_JOB)-fetcher-1.$(MLM_JOB)
        - name: QUEUE_HOSTS
          value: $(MLM_JOB)-queue-0.$(MLM_JOB)
        - name: QUEUE_NODES
          value: $(MLM_JOB)-queue-0.$(MLM_JOB):6379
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
      subdomain: crawl-pages-c3551529
