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
            work=$DESTINATION.partial
            rm -rf "$work"
            if [ -n "${SSH_KEY:-}" ]; then
              keys=$$(mktemp -d)
              (umask 077; printf '%s\n' "$SSH_KEY" >"$keys/id"; printf '%s\n' "$KNOWN_HOSTS" >"$keys/hosts")
              export GIT_SSH_COMMAND="ssh -i $keys/id -o UserKnownHostsFile=$keys/hosts -o StrictHostKeyChecking=yes"
            fi
            umask 000
            case $REPOSITORY in
              http://* | https://*)
                host=${REPOSITORY#*://} && host=${host%%/*} && host=${host##*@}
                server=${REPOSITORY%%://*}://$host
                # The token goes to this server alone, whatever a submodule names. Those on it need no key.
                export GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0="credential.$server.helper" GIT_CONFIG_KEY_1="url.$server/.insteadOf"
                export GIT_CONFIG_VALUE_0='!f() { printf "username=%s\npassword=%s\n" "${GIT_USER:-}" "${GIT_TOKEN:-}"; }; f'
                export GIT_CONFIG_VALUE_1="git@${host%:*}:" ;;
            esac
            git clone --quiet -- "$REPOSITORY" "$work"
            if [ -n "${REVISION:-}" ] && ! git -C "$work" checkout --quiet "$REVISION" -- 2>/dev/null; then
              # No branch or tag holds it, as after a squashed pull request. A short id can only be looked for among all refs.
              if git -C "$work" fetch --quiet -- origin "$REVISION" 2>/dev/null; then
                git -C "$work" checkout --quiet FETCH_HEAD --
              else
                git -C "$work" fetch --quiet -- origin '+refs/*:refs/others/*'
                git -C "$work" checkout --quiet "$REVISION" -- || { echo "the server has no $REVISION; is it pushed?" >&2; exit 1; }
              fi
            fi
            [ "${SUBMODULES:-}" = no ] || git -C "$work" submodule --quiet update --init --recursive
            mv "$work" "$DESTINATION"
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
        terminationMessagePolicy: FallbackToLogsOnError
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
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - name: src
          mountPath: /src
          subPath: speech/recipes
      enableServiceLinks: false
      restartPolicy: Never
      volumes:
      - name: src
        emptyDir: {}
