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
          inspect() { read -r line <"/proc/$1/stat" && set -- ${line##*) } && state=$1 ignores=${31} traps=$$((${32} & 16392)) code=${50}; }
          alive() { inspect "$1" && [ "$state" != Z ]; }
          ended() { while alive "$1"; do sleep 1; done; }
          below() { cat "/proc/$1/task/"*/children; }
          script_of() { cat "/proc/$1/cmdline"; [ ! -f "/proc/$1/fd/255" ] || cat "/proc/$1/fd/255"; }
          fed() { [ -p "/proc/$1/fd/0" ] && for out in /proc/[0-9]*/fd/[12]; do [ "$out" -ef "/proc/$1/fd/0" ] && return; done; false; }
          signal() {
            alive "$1" || return
            fed "$1" && later="$later $1" && return # tee and its like end with their input
            case $$(readlink "/proc/$1/exe") in
              */sh | */?ash | */busybox) # with an EXIT trap bash catches every signal, and only its script tells more
                case $traps:$$(script_of "$1") in 16384:* | 16392:*trap*TERM*) trapping "$1" ;; *) hold "$1" ;; esac ;;
              *) case $traps:$line in 0:* | *\(timeout\)*) status=${status:-143} && hold "$1" ;; *) tell "$1" ;; esac ;;
            esac
          }
          tell() { inspect "$1" && [ $$((ignores & 16384)) = 0 ] && kill "$1" && told="$told $1"; }
          hold() { # held still, it starts nothing more, and its children keep their status
            kill -STOP "$1" && set -- "$1" "$$(below "$1")"
            for child in $2; do signal "$child"; done
            if [ "$2" ]; then held="$held $1"; else tell "$1"; kill -CONT "$1"; fi
          }
          trapping() { # the trap waits for a program in the foreground, which is one that does not ignore SIGQUIT
            set -- "$1" "$$(below "$1")" && tell "$1"
            for child in $2; do if inspect "$child" && [ $$((ignores & 4)) = 0 ]; then signal "$child"; else later="$later $child"; fi; done
          }
          stop() {
            later=$job told=$job held= status=
            while [ "$told$held" ]; do
              [ "$told" ] || { for pid in $held; do kill "$pid"; kill -CONT "$pid"; ended "$pid"; done; held=; }
              [ "$later" = "$job" ] || [ -z "$later" ] || sleep 1
              set -- $later && later= told=
              for pid; do signal "$pid"; done
              for pid in $told; do
                ended "$pid"
                inspect "$pid" && case $status:$code in :* | 0:* | 143:[!0]*) status=$$((code & 127 ? 128 + (code & 127) : code >> 8)) ;; esac
              done
            done
            wait "$job"
            exit "${status:-$?}"
          }
          # A background job ignores these two signals, unless env can undo that.
          env --default-signal=INT,QUIT true 2>/dev/null && set -- env --default-signal=INT,QUIT /bin/sh -c 'exec "$@"' sh "$@"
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
          inspect() { read -r line <"/proc/$1/stat" && set -- ${line##*) } && state=$1 ignores=${31} traps=$$((${32} & 16392)) code=${50}; }
          alive() { inspect "$1" && [ "$state" != Z ]; }
          ended() { while alive "$1"; do sleep 1; done; }
          below() { cat "/proc/$1/task/"*/children; }
          script_of() { cat "/proc/$1/cmdline"; [ ! -f "/proc/$1/fd/255" ] || cat "/proc/$1/fd/255"; }
          fed() { [ -p "/proc/$1/fd/0" ] && for out in /proc/[0-9]*/fd/[12]; do [ "$out" -ef "/proc/$1/fd/0" ] && return; done; false; }
          signal() {
            alive "$1" || return
            fed "$1" && later="$later $1" && return # tee and its like end with their input
            case $$(readlink "/proc/$1/exe") in
              */sh | */?ash | */busybox) # with an EXIT trap bash catches every signal, and only its script tells more
                case $traps:$$(script_of "$1") in 16384:* | 16392:*trap*TERM*) trapping "$1" ;; *) hold "$1" ;; esac ;;
              *) case $traps:$line in 0:* | *\(timeout\)*) status=${status:-143} && hold "$1" ;; *) tell "$1" ;; esac ;;
            esac
          }
          tell() { inspect "$1" && [ $$((ignores & 16384)) = 0 ] && kill "$1" && told="$told $1"; }
          hold() { # held still, it starts nothing more, and its children keep their status
            kill -STOP "$1" && set -- "$1" "$$(below "$1")"
            for child in $2; do signal "$child"; done
            if [ "$2" ]; then held="$held $1"; else tell "$1"; kill -CONT "$1"; fi
          }
          trapping() { # the trap waits for a program in the foreground, which is one that does not ignore SIGQUIT
            set -- "$1" "$$(below "$1")" && tell "$1"
            for child in $2; do if inspect "$child" && [ $$((ignores & 4)) = 0 ]; then signal "$child"; else later="$later $child"; fi; done
          }
          stop() {
            later=$job told=$job held= status=
            while [ "$told$held" ]; do
              [ "$told" ] || { for pid in $held; do kill "$pid"; kill -CONT "$pid"; ended "$pid"; done; held=; }
              [ "$later" = "$job" ] || [ -z "$later" ] || sleep 1
              set -- $later && later= told=
              for pid; do signal "$pid"; done
              for pid in $told; do
                ended "$pid"
                inspect "$pid" && case $status:$code in :* | 0:* | 143:[!0]*) status=$$((code & 127 ? 128 + (code & 127) : code >> 8)) ;; esac
              done
            done
            wait "$job"
            exit "${status:-$?}"
          }
          # A background job ignores these two signals, unless env can undo that.
          env --default-signal=INT,QUIT true 2>/dev/null && set -- env --default-signal=INT,QUIT /bin/sh -c 'exec "$@"' sh "$@"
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
