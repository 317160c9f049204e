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
