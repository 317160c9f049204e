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
    kustomize.toolkit.fluxcd.io/substitute: disabled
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
            - "python tag.py --rate 0.001 | tee /logs/out.txt"
            resources:
              requests:
                cpu: "1"
                memory: 1G
              limits:
                cpu: "1"
                memory: 2G
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - name: volume
              mountPath: /logs
              subPath: submarine-tensorboard/tagger-large
          enableServiceLinks: false
          securityContext:
            fsGroup: 65533
            fsGroupChangePolicy: OnRootMismatch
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
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - name: volume
              mountPath: /logs
              subPath: submarine-tensorboard/tagger-large
            - name: mlmanifest-shm
              mountPath: /dev/shm
          enableServiceLinks: false
          nodeSelector:
            nvidia.com/gpu.present: "true"
          securityContext:
            fsGroup: 65533
            fsGroupChangePolicy: OnRootMismatch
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
