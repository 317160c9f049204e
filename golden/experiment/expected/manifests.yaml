---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: default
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
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/component: chat
spec:
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      mlmanifest.dev/component: chat
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: mlmanifest
        mlmanifest.dev/component: chat
    spec:
      containers:
      - name: main
        image: registry.example.com/train:1
        command:
        - vllm
        - serve
        - /checkpoints/sft-lr-1e-5
        env:
        - name: NNODES
          value: "1"
        - name: NPROC_PER_NODE
          value: "1"
        - name: MASTER_ADDR
          value: localhost
        - name: MASTER_PORT
          value: "29500"
        - name: NODE_RANK
          value: "0"
        - name: PET_NNODES
          value: "1"
        - name: PET_NPROC_PER_NODE
          value: "1"
        - name: PET_MASTER_ADDR
          value: localhost
        - name: PET_MASTER_PORT
          value: "29500"
        - name: PET_NODE_RANK
          value: "0"
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /health
            port: 8000
          periodSeconds: 10
          timeoutSeconds: 5
        ports:
        - name: http
          containerPort: 8000
        readinessProbe:
          httpGet:
            path: /health
            port: 8000
          periodSeconds: 10
          timeoutSeconds: 5
        resources:
          limits:
            nvidia.com/gpu: "1"
        startupProbe:
          failureThreshold: 360
          httpGet:
            path: /health
            port: 8000
          periodSeconds: 10
          timeoutSeconds: 5
        volumeMounts:
        - name: mlmanifest-shm
          mountPath: /dev/shm
        - name: store-default
          mountPath: /checkpoints
      enableServiceLinks: false
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
      - key: nvidia.com/gpu
        effect: NoSchedule
        operator: Exists
      volumes:
      - name: mlmanifest-shm
        emptyDir:
          medium: Memory
      - name: store-default
        persistentVolumeClaim:
          claimName: default
---
apiVersion: v1
kind: Service
metadata:
  name: chat
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/component: chat
spec:
  ports:
  - name: http
    port: 8000
    targetPort: 8000
  selector:
    mlmanifest.dev/component: chat
  type: ClusterIP
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: sft-lr-1e-5-4037cfa9-files
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: sft-lr-1e-5
    mlmanifest.dev/run: sft-lr-1e-5-4037cfa9
    sweep.mlmanifest.dev/lr: "1e-5"
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
data:
  config_small.yaml: |
    layers: 4
    note: "$HOME and {{lr}} stay"
immutable: true
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: sft-lr-1e-5-4037cfa9
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: sft-lr-1e-5
    mlmanifest.dev/run: sft-lr-1e-5-4037cfa9
    sweep.mlmanifest.dev/lr: "1e-5"
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    kustomize.toolkit.fluxcd.io/substitute: disabled
spec:
  failurePolicy:
    maxRestarts: 2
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
  - name: node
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
              mlmanifest.dev/job: sft-lr-1e-5
              mlmanifest.dev/run: sft-lr-1e-5-4037cfa9
              sweep.mlmanifest.dev/lr: "1e-5"
          spec:
            initContainers:
            - name: clone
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
              env:
              - name: REPOSITORY
                value: https://example.com/lab/train.git
              - name: REVISION
                value: "3f2a9c1"
              - name: DESTINATION
                value: /git/checkout
              - name: GIT_USER
                value: git
              - name: GIT_TOKEN
                valueFrom:
                  secretKeyRef:
                    name: git-token
                    key: token
              terminationMessagePolicy: FallbackToLogsOnError
              volumeMounts:
              - name: mlmanifest-code
                mountPath: /git
            containers:
            - name: main
              image: registry.example.com/train:1
              command:
              - python3
              - -I
              - -S
              - -c
              - |
                """Runs its arguments, and after a failure repeats the exception that a launcher's own report has buried.

                A container's status keeps only the last 2 KB of its log. This needs only the standard library of Python 3.6.
                """

                import os
                import re
                import select
                import signal
                import subprocess
                import sys
                import threading
                import time
                from contextlib import suppress

                SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
                TRACEBACK = r"Traceback \(most recent call last\):\n((?:[ \t].*\n)+)(\S.*\n)"
                OF_A_LAUNCHER = r"\S*(?:ChildFailedError|SignalException)|\S*CalledProcessError.*python"
                OF_A_PEER = r"Error: .*Connection (?:closed|reset) by (?:remote )?peer"


                def buried_exception(log: str) -> str:
                    """Return the end of the last traceback of the process that the launcher blames, unless the log ends with it."""
                    blamed = re.findall(r"(?s)Root Cause.{,300}?rank *: (\d+)", log)
                    own = "".join(re.findall(rf"\[rank{blamed[-1]}\]: ?(.*\n)", log)) if blamed else ""
                    for text in (own, re.sub(r"\[rank\d+\]: ?", "", log)):
                        for frames, error in reversed(re.findall(TRACEBACK, text)):
                            if not re.match(OF_A_LAUNCHER, error):
                                return "" if error in log[-1000:] else frames[-700:].split("\n", len(frames) > 700)[-1] + error[:700]
                    return ""


                def pass_signals_on(pid: int) -> None:
                    while True:
                        caught = signal.sigwaitinfo(SIGNALS)
                        if caught.si_signo != signal.SIGTERM or caught.si_pid in (0, os.getppid()):  # and not a `pkill` in the pod
                            with suppress(OSError):
                                os.kill(pid, caught.si_signo)


                def main() -> int:
                    pipes = {1: os.pipe(), 2: os.pipe()}
                    try:
                        program = subprocess.Popen(
                            sys.argv[1:],
                            stdout=pipes[1][1],
                            stderr=pipes[2][1],
                            preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS),
                        )
                    except OSError as error:
                        print(f"mlmanifest: {sys.argv[1]}: {error.strerror}", file=sys.stderr)
                        return 127
                    threading.Thread(target=pass_signals_on, args=(program.pid,), daemon=True).start()
                    tails, status, reads_left = {1: b"", 2: b""}, None, 50
                    while reads_left:
                        ready = select.select([pipe[0] for pipe in pipes.values()], [], [], 0.05 if status is None else 0)[0]
                        for stream in (stream for stream in pipes if pipes[stream][0] in ready):
                            data = os.read(pipes[stream][0], 65536)
                            tails[stream] = tails[stream][-131072:] + data
                            while data:
                                data = data[os.write(stream, data) :]
                        if status is None:
                            pid, code = os.waitpid(-1, os.WNOHANG)  # the first process of a container also inherits orphans
                            status = (128 + (code & 127) if code & 127 else code >> 8) if pid == program.pid else None
                        else:
                            reads_left = reads_left - 1 if ready else 0  # an orphan may write for ever
                    for stream in (2, 1) if status else ():
                        words = buried_exception(tails[stream].decode(errors="replace"))
                        if words:
                            os.write(2, f"mlmanifest: the last exception was:\n{words.rstrip()}\n".encode())
                            if re.search(OF_A_PEER, words):
                                time.sleep(3)  # the peer that has gone is to be seen failing first
                            break
                    return status or 0


                if os.isatty(1):
                    os.execvp(sys.argv[1], sys.argv[1:])
                with suppress(OSError), open("/proc/self/comm", "w") as name:  # so that `pkill -9 python` spares it
                    name.write("mlmanifest")
                signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
                os._exit(main())
              - torchrun
              - train.py
              - --config
              - /config/small.yaml
              - --lr
              - "1e-5"
              - --out
              - /checkpoints/sft-lr-1e-5
              env:
              - name: MLM_JOB
                valueFrom:
                  fieldRef:
                    fieldPath: "metadata.labels['jobset.sigs.k8s.io/jobset-name']"
              - name: PYTHONUNBUFFERED
                value: "1"
              - name: PET_NPROC_PER_NODE
                value: "8"
              - name: PET_NNODES
                value: "2"
              - name: MASTER_ADDR
                value: $(MLM_JOB)-node-0-0.$(MLM_JOB)
              - name: MASTER_PORT
                value: "23456"
              - name: PET_MASTER_ADDR
                value: $(MLM_JOB)-node-0-0.$(MLM_JOB)
              - name: PET_MASTER_PORT
                value: "23456"
              - name: WORLD_SIZE
                value: "16"
              - name: NNODES
                value: "2"
              - name: NPROC_PER_NODE
                value: "8"
              - name: RANK
                valueFrom:
                  fieldRef:
                    fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"
              - name: PET_NODE_RANK
                valueFrom:
                  fieldRef:
                    fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"
              - name: NODE_RANK
                valueFrom:
                  fieldRef:
                    fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"
              - name: GIT_CONFIG_COUNT
                value: "1"
              - name: GIT_CONFIG_KEY_0
                value: safe.directory
              - name: GIT_CONFIG_VALUE_0
                value: "*"
              resources:
                limits:
                  nvidia.com/gpu: "8"
              terminationMessagePolicy: FallbackToLogsOnError
              volumeMounts:
              - name: mlmanifest-code
                mountPath: /code
                subPath: checkout
              - name: mlmanifest-files-0
                mountPath: /config
                readOnly: true
              - name: mlmanifest-shm
                mountPath: /dev/shm
              - name: store-default
                mountPath: /checkpoints
              workingDir: /code
            enableServiceLinks: false
            nodeSelector:
              nvidia.com/gpu.present: "true"
            restartPolicy: Never
            securityContext:
              fsGroup: 65533
              fsGroupChangePolicy: OnRootMismatch
            tolerations:
            - key: nvidia.com/gpu
              effect: NoSchedule
              operator: Exists
            volumes:
            - name: mlmanifest-code
              emptyDir: {}
            - name: mlmanifest-files-0
              configMap:
                name: sft-lr-1e-5-4037cfa9-files
                defaultMode: 493
                items:
                - key: config_small.yaml
                  path: small.yaml
            - name: mlmanifest-shm
              emptyDir:
                medium: Memory
            - name: store-default
              persistentVolumeClaim:
                claimName: default
  successPolicy:
    operator: All
    targetReplicatedJobs:
    - node
