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
