---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: team
  namespace: search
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
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: ranker-fit-9af975ab
  namespace: search
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: ranker-fit
    mlmanifest.dev/run: ranker-fit-9af975ab
    stage: fit
    team: relevance
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    kustomize.toolkit.fluxcd.io/substitute: disabled
spec:
  runPolicy:
    backoffLimit: 2
    cleanPodPolicy: Running
    schedulingPolicy:
      minAvailable: 3
  successPolicy: AllWorkers
  tfReplicaSpecs:
    PS:
      replicas: 1
      restartPolicy: OnFailure
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: ranker-fit
            mlmanifest.dev/run: ranker-fit-9af975ab
            stage: fit
            team: relevance
        spec:
          containers:
          - name: tensorflow
            image: example.com/ranker:7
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
              python serve_parameters.py $PS_NODES
            env:
            - name: MLM_JOB
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.labels['training.kubeflow.org/job-name']"
            - name: WORKER_HOSTS
              value: $(MLM_JOB)-worker-0,$(MLM_JOB)-worker-1,$(MLM_JOB)-worker-2
            - name: WORKER_NODES
              value: $(MLM_JOB)-worker-0:5000,$(MLM_JOB)-worker-1:5000,$(MLM_JOB)-worker-2:5000
            - name: PS_HOSTS
              value: $(MLM_JOB)-ps-0
            - name: PS_NODES
              value: $(MLM_JOB)-ps-0:2222
            - name: REPLICA_INDEX
              value: "0"
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: PROJECT_NAME
              value: ranker
            - name: WORKSPACE_NAME
              value: search
            - name: WORKSPACE_ID
              value: "12"
            - name: GPU_COUNT
              value: "0"
            - name: BUILD_ID
              value: "2600039851"
            - name: TASK_NAME
              value: fit
    Worker:
      replicas: 3
      restartPolicy: OnFailure
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: ranker-fit
            mlmanifest.dev/run: ranker-fit-9af975ab
            part: worker
            stage: fit
            team: relevance
        spec:
          containers:
          - name: tensorflow
            image: example.com/ranker:7-cuda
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
              tf_conf() (
                mode=worker worker=worker ps=ps chief=chief
                while [ $# -gt 0 ]; do
                  case $1 in
                    --*=*) first=$1; shift; set -- "${first%%=*}" "${first#*=}" "$@"; continue ;;
                    --worker) worker=$2; shift ;;
                    --ps) ps=$2; shift ;;
                    --chief_name) chief=$2; shift ;;
                    *) mode=$1 ;;
                  esac
                  shift
                done
                nodes() { eval "printf %s \"\$$$$(printf %s "$1" | tr a-z A-Z | tr -c A-Z0-9 _)_NODES\""; }
                list() { printf '["%s"]' "$$(printf %s "$1" | sed 's/,/", "/g')"; }
                workers=$$(nodes "$worker") servers=$$(nodes "$ps") index=$REPLICA_INDEX
                cluster="\"$chief\": $$(list "${workers%%,*}")"
                case $workers in *,*) cluster="$cluster, \"worker\": $$(list "${workers#*,}")" ;; esac
                [ -z "$servers" ] || cluster="$cluster, \"ps\": $$(list "$servers")"
                case $mode in
                  worker) if [ "$index" = 0 ]; then mode=$chief; else index=$$((index - 1)); fi ;;
                  eval) mode=evaluator ;;
                esac
                [ "$chief" = master ] && extra=', "environment": "cloud"' || extra=
                printf '{"cluster": {%s}, "task": {"type": "%s", "index": %s}%s}\n' "$cluster" "$mode" "$index" "$extra"
              )
              export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}"/opt/ranker:/team/lib
              cd $LIB_DIR
              TF_CONFIG=$$(tf_conf worker) python fit.py --out=$RUNS_DIR/$BUILD_ID
            env:
            - name: MLM_JOB
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.labels['training.kubeflow.org/job-name']"
            - name: WORKER_HOSTS
              value: $(MLM_JOB)-worker-0,$(MLM_JOB)-worker-1,$(MLM_JOB)-worker-2
            - name: WORKER_NODES
              value: $(MLM_JOB)-worker-0:5000,$(MLM_JOB)-worker-1:5000,$(MLM_JOB)-worker-2:5000
            - name: PS_HOSTS
              value: $(MLM_JOB)-ps-0
            - name: PS_NODES
              value: $(MLM_JOB)-ps-0:2222
            - name: REPLICA_INDEX
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.labels['training.kubeflow.org/replica-index']"
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: PROJECT_NAME
              value: ranker
            - name: WORKSPACE_NAME
              value: search
            - name: WORKSPACE_ID
              value: "12"
            - name: GPU_COUNT
              value: "2"
            - name: BUILD_ID
              value: "2600039851"
            - name: TASK_NAME
              value: fit
            - name: LIB_DIR
              value: /team/lib
            - name: RUNS_DIR
              value: /runs
            - name: DECAY
              value: "1e-4"
            ports:
            - name: tfjob-port
              containerPort: 5000
            resources:
              requests:
                cpu: 1500m
                memory: 1Gi
              limits:
                cpu: "2"
                memory: 6Gi
                nvidia.com/gpu: "2"
            volumeMounts:
            - name: store-team
              mountPath: /team/lib
              subPath: search/12/lib
            - name: store-team
              mountPath: /runs
              subPath: search/12/ranker/runs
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
          - name: store-team
            persistentVolumeClaim:
              claimName: team
