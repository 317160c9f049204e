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
    kustomize.toolkit.fluxcd.io/substitute: disabled
spec:
  failurePolicy:
    maxRestarts: 0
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
  - name: fetcher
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
              - |
                # Runs its arguments. A shell passes no SIGTERM on, so this sends it to the programs that the shell started.

                # Sets state, ignored (a mask of signals), catches and code (as waitpid has it) for a process.
                inspect() {
                  read -r stat <"/proc/$1/stat" || return
                  set -- ${stat##*) }
                  state=$1 ignored=${31} code=${50}
                  case $$((${32} & (TERM_BIT | ILL_BIT))) in
                    0) catches=nothing ;;
                    "$TERM_BIT") catches=term ;;
                    *) catches=everything ;;
                  esac
                }
                QUIT_BIT=4 ILL_BIT=8 TERM_BIT=16384

                is_alive() { inspect "$1" && [ "$state" != Z ]; }
                await() { while is_alive "$1"; do sleep 1; done; }
                children_of() { cat "/proc/$1/task/"*/children; }
                script_of() { cat "/proc/$1/cmdline"; [ ! -f "/proc/$1/fd/255" ] || cat "/proc/$1/fd/255"; }

                reads_live_pipe() {
                  [ -p "/proc/$1/fd/0" ] || return
                  for output in /proc/[0-9]*/fd/[12]; do
                    [ "$output" -ef "/proc/$1/fd/0" ] && return
                  done
                  return 1
                }

                # Gets SIGTERM to a process or to its children, whichever can act on it.
                signal() {
                  is_alive "$1" || return
                  if reads_live_pipe "$1"; then # tee and its like end with their input
                    later="$later $1"
                    return
                  fi
                  case $$(readlink "/proc/$1/exe") in
                    */sh | */?ash | */busybox)
                      # With an EXIT trap bash catches every signal, and only its script tells more.
                      case $catches:$$(script_of "$1") in
                        term:* | everything:*trap*TERM*) tell_trapping_shell "$1" ;;
                        *) hold "$1" ;;
                      esac ;;
                    *)
                      case $catches:$stat in
                        nothing:* | *\(timeout\)*) status=${status:-143} && hold "$1" ;;
                        *) tell "$1" ;;
                      esac ;;
                  esac
                }

                tell() { inspect "$1" && [ $$((ignored & TERM_BIT)) = 0 ] && kill "$1" && told="$told $1"; }

                # Held still, a process starts nothing more, and its children keep their status.
                hold() {
                  kill -STOP "$1" && set -- "$1" "$$(children_of "$1")"
                  for child in $2; do signal "$child"; done
                  if [ "$2" ]; then held="$held $1"; else tell "$1"; kill -CONT "$1"; fi
                }

                # A trap waits for the program in the foreground, which is one that does not ignore SIGQUIT.
                tell_trapping_shell() {
                  set -- "$1" "$$(children_of "$1")"
                  tell "$1"
                  for child in $2; do
                    if inspect "$child" && [ $$((ignored & QUIT_BIT)) = 0 ]; then signal "$child"; else later="$later $child"; fi
                  done
                }

                # Keeps the status of a process that has ended, if that says more than the one we have.
                keep_status() {
                  inspect "$1" || return
                  case $status:$code in
                    :* | 0:* | 143:[!0]*) status=$$((code & 127 ? 128 + (code & 127) : code >> 8)) ;;
                  esac
                }

                # Signals in rounds: the programs, then what reads from them, and last the shells that were held.
                stop() {
                  later=$job told=$job held='' status=''
                  while [ "$told$held" ]; do
                    if [ -z "$told" ]; then
                      for pid in $held; do kill "$pid"; kill -CONT "$pid"; await "$pid"; done
                      held=''
                    fi
                    [ "$later" = "$job" ] || [ -z "$later" ] || sleep 1
                    set -- $later
                    later='' told=''
                    for pid; do signal "$pid"; done
                    for pid in $told; do await "$pid"; keep_status "$pid"; done
                  done
                  wait "$job"
                  exit "${status:-$?}"
                }

                # A background job ignores these two signals, unless env can undo that.
                if env --default-signal=INT,QUIT true 2>/dev/null; then
                  set -- env --default-signal=INT,QUIT /bin/sh -c 'exec "$@"' sh "$@"
                fi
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
              terminationMessagePolicy: FallbackToLogsOnError
            enableServiceLinks: false
            restartPolicy: Never
  - name: queue
    replicas: 1
    template:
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
              - |
                # Runs its arguments. A shell passes no SIGTERM on, so this sends it to the programs that the shell started.

                # Sets state, ignored (a mask of signals), catches and code (as waitpid has it) for a process.
                inspect() {
                  read -r stat <"/proc/$1/stat" || return
                  set -- ${stat##*) }
                  state=$1 ignored=${31} code=${50}
                  case $$((${32} & (TERM_BIT | ILL_BIT))) in
                    0) catches=nothing ;;
                    "$TERM_BIT") catches=term ;;
                    *) catches=everything ;;
                  esac
                }
                QUIT_BIT=4 ILL_BIT=8 TERM_BIT=16384

                is_alive() { inspect "$1" && [ "$state" != Z ]; }
                await() { while is_alive "$1"; do sleep 1; done; }
                children_of() { cat "/proc/$1/task/"*/children; }
                script_of() { cat "/proc/$1/cmdline"; [ ! -f "/proc/$1/fd/255" ] || cat "/proc/$1/fd/255"; }

                reads_live_pipe() {
                  [ -p "/proc/$1/fd/0" ] || return
                  for output in /proc/[0-9]*/fd/[12]; do
                    [ "$output" -ef "/proc/$1/fd/0" ] && return
                  done
                  return 1
                }

                # Gets SIGTERM to a process or to its children, whichever can act on it.
                signal() {
                  is_alive "$1" || return
                  if reads_live_pipe "$1"; then # tee and its like end with their input
                    later="$later $1"
                    return
                  fi
                  case $$(readlink "/proc/$1/exe") in
                    */sh | */?ash | */busybox)
                      # With an EXIT trap bash catches every signal, and only its script tells more.
                      case $catches:$$(script_of "$1") in
                        term:* | everything:*trap*TERM*) tell_trapping_shell "$1" ;;
                        *) hold "$1" ;;
                      esac ;;
                    *)
                      case $catches:$stat in
                        nothing:* | *\(timeout\)*) status=${status:-143} && hold "$1" ;;
                        *) tell "$1" ;;
                      esac ;;
                  esac
                }

                tell() { inspect "$1" && [ $$((ignored & TERM_BIT)) = 0 ] && kill "$1" && told="$told $1"; }

                # Held still, a process starts nothing more, and its children keep their status.
                hold() {
                  kill -STOP "$1" && set -- "$1" "$$(children_of "$1")"
                  for child in $2; do signal "$child"; done
                  if [ "$2" ]; then held="$held $1"; else tell "$1"; kill -CONT "$1"; fi
                }

                # A trap waits for the program in the foreground, which is one that does not ignore SIGQUIT.
                tell_trapping_shell() {
                  set -- "$1" "$$(children_of "$1")"
                  tell "$1"
                  for child in $2; do
                    if inspect "$child" && [ $$((ignored & QUIT_BIT)) = 0 ]; then signal "$child"; else later="$later $child"; fi
                  done
                }

                # Keeps the status of a process that has ended, if that says more than the one we have.
                keep_status() {
                  inspect "$1" || return
                  case $status:$code in
                    :* | 0:* | 143:[!0]*) status=$$((code & 127 ? 128 + (code & 127) : code >> 8)) ;;
                  esac
                }

                # Signals in rounds: the programs, then what reads from them, and last the shells that were held.
                stop() {
                  later=$job told=$job held='' status=''
                  while [ "$told$held" ]; do
                    if [ -z "$told" ]; then
                      for pid in $held; do kill "$pid"; kill -CONT "$pid"; await "$pid"; done
                      held=''
                    fi
                    [ "$later" = "$job" ] || [ -z "$later" ] || sleep 1
                    set -- $later
                    later='' told=''
                    for pid; do signal "$pid"; done
                    for pid in $told; do await "$pid"; keep_status "$pid"; done
                  done
                  wait "$job"
                  exit "${status:-$?}"
                }

                # A background job ignores these two signals, unless env can undo that.
                if env --default-signal=INT,QUIT true 2>/dev/null; then
                  set -- env --default-signal=INT,QUIT /bin/sh -c 'exec "$@"' sh "$@"
                fi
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
              terminationMessagePolicy: FallbackToLogsOnError
            enableServiceLinks: false
            restartPolicy: Never
  successPolicy:
    operator: All
    targetReplicatedJobs:
    - fetcher
