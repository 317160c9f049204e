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
