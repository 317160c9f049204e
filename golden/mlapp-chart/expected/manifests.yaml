---
apiVersion: batch/v1
kind: Job
metadata:
  name: speech-train-10daa40b
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: speech-train
    mlmanifest.dev/run: speech-train-10daa40b
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    kustomize.toolkit.fluxcd.io/substitute: disabled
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
        mlmanifest.dev/job: speech-train
        mlmanifest.dev/run: speech-train-10daa40b
    spec:
      initContainers:
      - name: clone-src
        image: registry.k8s.io/git-sync/git-sync:v4.5.1
        command:
        - /bin/sh
        - -c
        - |
          set -eu
          # The checkout appears whole or not at all, so a restart can skip it or start over.
          if [ ! -d "$DESTINATION" ]; then
            rm -rf "$DESTINATION.partial"
            if [ -n "${SSH_KEY:-}" ]; then
              keys=$$(mktemp -d)
              (umask 077; printf '%s\n' "$SSH_KEY" >"$keys/id"; printf '%s\n' "$KNOWN_HOSTS" >"$keys/hosts")
              export GIT_SSH_COMMAND="ssh -i $keys/id -o UserKnownHostsFile=$keys/hosts -o StrictHostKeyChecking=yes"
            fi
            umask 000
            helper='!f() { printf "username=%s\npassword=%s\n" "${GIT_USER:-}" "${GIT_TOKEN:-}"; }; f'
            git -c "credential.helper=$helper" clone --quiet -- "$REPOSITORY" "$DESTINATION.partial"
            [ -z "${REVISION:-}" ] || git -C "$DESTINATION.partial" checkout --quiet "$REVISION" --
            mv "$DESTINATION.partial" "$DESTINATION"
          fi
          # The kubelet would mount an empty folder for a subPath that is not there.
          for path in "$@"; do
            [ -e "${DESTINATION%/*}/$path" ] || { echo "the checkout has no $path; check the volume's subPath" >&2; exit 1; }
          done
        - sh
        - speech/recipes
        env:
        - name: REPOSITORY
          value: https://github.com/example/speech
        - name: DESTINATION
          value: /git/speech
        volumeMounts:
        - name: src
          mountPath: /git
      containers:
      - name: main
        image: example.com/speech:1.10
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
          cd $SRC_DIR
          ./train.sh --epochs 25 $CORPUS_DIR
        env:
        - name: RUN_HOSTS
          value: localhost
        - name: RUN_NODES
          value: localhost
        - name: REPLICA_INDEX
          value: "0"
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: PROJECT_NAME
          value: speech
        - name: GPU_COUNT
          value: "0"
        - name: BUILD_ID
          value: "282764299"
        - name: TASK_NAME
          value: train
        - name: SRC_DIR
          value: /src
        - name: GIT_CONFIG_COUNT
          value: "1"
        - name: GIT_CONFIG_KEY_0
          value: safe.directory
        - name: GIT_CONFIG_VALUE_0
          value: "*"
        volumeMounts:
        - name: src
          mountPath: /src
          subPath: speech/recipes
      restartPolicy: Never
      volumes:
      - name: src
        emptyDir: {}
