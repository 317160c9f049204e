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
apiVersion: v1
kind: Service
metadata:
  name: refresh
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: refresh
    mlmanifest.dev/run: refresh
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    mlmanifest.dev/run: refresh
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: refresh
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: refresh
    mlmanifest.dev/run: refresh
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels:
        app.kubernetes.io/managed-by: mlmanifest
        mlmanifest.dev/job: refresh
        mlmanifest.dev/run: refresh
    spec:
      activeDeadlineSeconds: 21600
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
            mlmanifest.dev/job: refresh
            mlmanifest.dev/run: refresh
          annotations:
            mlmanifest.dev/peer-service: refresh
        spec:
          containers:
          - name: main
            image: registry.example.com/words:1
            command:
            - /bin/sh
            - -c
            - |
              # Starts its first argument, a Python program that runs the other arguments as one rank of a gang.
              barrier=$1
              shift
              trap 'exit 143' TERM
              if [ -s "${MLM_GANG_UNPREPARED:-}" ]; then
                read -r name <"$MLM_GANG_UNPREPARED"
                echo "mlmanifest: the init container $name has failed, and its log says why" >&2
                exit 1
              fi
              for python in python3 python; do
                if "$python" -I -S -c 'import socket, subprocess, sys; sys.exit(sys.version_info < (3, 7))' 2>/dev/null; then
                  exec "$python" -I -S -c "$barrier" "$@"
                fi
              done
              echo 'mlmanifest: the image has no Python 3.7 or later on its PATH, so its pods restart one by one' >&2
              [ "${MLM_GANG_UNPREPARED:-}" ] || exec "$@"
              # Here the operator replaces a pod whose status is 128 or more, so only one that was told to leave may have that.
              "$@" &
              trap 'kill "$!"; wait "$!"; exit 143' TERM
              wait "$!"
              status=$?
              [ "$status" -lt 128 ] || status=1
              exit "$status"
            - sh
            - |
              """Runs its arguments as one rank of a gang, whose ranks start together, and stop together when one fails or goes.

              Every pod keeps a line to a referee in the pod of rank 0. A pod joins only while it runs no program, so no program can
              meet one of an earlier attempt. This needs only the standard library of Python 3.7.
              """

              from __future__ import annotations

              import glob
              import os
              import select
              import signal
              import socket
              import subprocess
              import sys
              import threading
              import time
              from contextlib import suppress

              LEADER = os.environ["MLM_GANG_LEADER"]
              HOST, PORT = LEADER.rsplit(":", 1)
              RANK, SIZE = int(os.environ["MLM_GANG_RANK"]), int(os.environ["MLM_GANG_SIZE"])
              AWAITED = set(range(int(os.environ.get("MLM_GANG_AWAITED", SIZE))))  # the ranks whose success is the job's
              GRACE = int(os.environ.get("MLM_GANG_GRACE", 30))
              WAIT = int(os.environ.get("MLM_PEER_WAIT", 1800))
              SILENCE = 90  # the seconds without an answer after which a pod's node counts as lost
              HEAD_START = 5  # the seconds by which the pod of a rank that has failed ends before the others
              # These are set where containers restart in place, and the operator's count of that is not exact.
              RETRIES, FAILURES_FILE = os.environ.get("MLM_GANG_RETRIES"), os.environ.get("MLM_GANG_FAILURES")
              SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}


              def log(text: str) -> None:
                  os.write(2, f"mlmanifest: {text}\n".encode())


              def watched(line: socket.socket) -> socket.socket:
                  """Return a line that breaks when the other node falls silent. The kernel answers however busy a pod is."""
                  line.settimeout(5)
                  line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                  line.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 10)
                  line.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 10)
                  line.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, SILENCE * 1000)
                  return line


              def say(line: socket.socket, text: str) -> None:
                  with suppress(OSError):  # listening tells what became of the other end
                      line.sendall(f"{text}\n".encode())


              def hear(line: socket.socket) -> str:
                  """Return the next message, or "killed" if the other process is gone, or "lost" if its node is."""
                  try:
                      return line.makefile("rb", 0).readline(500).decode(errors="replace").strip() or "killed"
                  except OSError:
                      return "lost"


              def speaking(lines: list[socket.socket], seconds: float) -> list[socket.socket]:
                  """Wait up to that long, and return the lines on which something has arrived."""
                  poll = select.poll()
                  for line in lines:
                      poll.register(line, select.POLLIN)
                  ready = dict(poll.poll(seconds * 1000))
                  return [line for line in lines if line.fileno() in ready]


              def referee() -> None:
                  while True:
                      try:
                          lines = gather()
                      except OSError as error:
                          log(f"cannot listen on port {PORT}: {error}")
                          time.sleep(5)
                          continue
                      verdict = judge(lines)
                      for line in sorted(lines, key=lambda line: -lines[line]):  # this pod hears it last, and may then exit
                          say(line, verdict)
                          line.close()


              def gather() -> dict[socket.socket, int]:
                  """Wait until every rank has joined, tell all to start, and return the rank on each line."""
                  try:
                      door = socket.socket(socket.AF_INET6)
                      door.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
                  except OSError:
                      door = socket.socket(socket.AF_INET)
                  lines: dict[socket.socket, int] = {}
                  failures = 0
                  with door:
                      door.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                      door.bind(("", int(PORT)))
                      door.listen(SIZE)
                      while len(lines) < SIZE:
                          ready = speaking([*lines, door], 60)
                          if not ready:
                              log(f"still waiting for the ranks {sorted(set(range(SIZE)) - set(lines.values()))[:20]}")
                          for line in set(ready) & set(lines):  # a pod speaks here only to leave
                              del lines[line]
                              line.close()
                          if door in ready:
                              line = watched(door.accept()[0])
                              words = hear(line).split()
                              if len(words) != 3 or words[0] != LEADER:  # it meant the job that had this address before
                                  line.close()
                                  continue
                              rank, failures = int(words[1]), max(failures, int(words[2]))
                              lines = {other: lines[other] for other in lines if lines[other] != rank}  # the newer pod counts
                              lines[line] = rank
                  for line in lines:
                      say(line, f"start {failures}")
                  return lines


              def judge(lines: dict[socket.socket, int]) -> str:
                  """Return how an attempt ended, as "succeeded", "again" or "failed" with the cause.

                  A failure stands only once every rank has stopped, since its cause may be a pod that is preempted or lost.
                  """
                  succeeded, unstopped, cause, limit = set(), dict(lines), "", float("inf")
                  while unstopped and time.monotonic() < limit:
                      for line in speaking(list(unstopped), 1):
                          word, rank = hear(line), lines[line]
                          if word in ("preempted", "lost"):
                              return f"again rank {rank} was {word}"
                          if word == "succeeded":
                              succeeded.add(rank)
                          elif not cause:
                              cause = f"rank {rank} " + ("was killed, as for lack of memory" if word == "killed" else word)
                              limit = time.monotonic() + GRACE + 2 * SILENCE
                              for other in lines:
                                  say(other, "stop")
                          if word in ("stopped", "killed"):
                              del unstopped[line]
                      if succeeded >= AWAITED:
                          return "succeeded"
                  return f"failed {cause}"


              class Member:
                  """This pod's part in the gang."""

                  def __init__(self) -> None:
                      self.line = socket.socket()
                      self.program: subprocess.Popen[bytes] | None = None
                      self.is_leaving = False
                      self.failures = 0
                      with suppress(OSError, ValueError), open(FAILURES_FILE or os.devnull) as file:
                          self.failures = int(file.read())

                  def take_signals(self) -> None:
                      while True:
                          caught = signal.sigwaitinfo(SIGNALS)
                          if caught.si_signo != signal.SIGTERM:
                              if self.program:
                                  self.program.send_signal(caught.si_signo)
                          elif not (caught.si_pid and os.getpid() == 1):  # from the kubelet, and not a `pkill python` in the pod
                              line, self.is_leaving = self.line, True
                              say(line, "preempted")

                  def listen(self, seconds: float) -> str:
                      """Return the referee's next message, or nothing if none comes in time or this pod must leave."""
                      limit = time.monotonic() + seconds
                      while not self.is_leaving and time.monotonic() < limit:
                          if speaking([self.line], 0.1):
                              return hear(self.line)
                      return ""

                  def join(self) -> bool:
                      """Wait for the word to start, and return whether it came."""
                      log(f"rank {RANK} waits for all {SIZE} pods")
                      limit = time.monotonic() + WAIT
                      while not self.is_leaving and time.monotonic() < limit:
                          self.line.close()
                          with suppress(OSError):
                              self.line = watched(socket.create_connection((HOST if RANK else "127.0.0.1", int(PORT)), 5))
                              say(self.line, "preempted" if self.is_leaving else f"{LEADER} {RANK} {self.failures}")
                              word, _, failures = self.listen(limit - time.monotonic()).partition(" ")
                              if word == "start":
                                  self.failures = int(failures)
                                  return True
                          time.sleep(0.5)
                      return False

                  def attempt(self) -> tuple[str, int]:
                      """Run the program once. Return the verdict, and the program's status if it ended by itself."""
                      self.program = program = subprocess.Popen(
                          ["/bin/sh", "-c", 'exec "$@"', "sh", *sys.argv[1:]],
                          preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS),
                      )
                      message = ""
                      while is_running(program) and not message and not self.is_leaving:
                          message = self.listen(0.1)
                      status = program.poll()
                      if status is not None and not self.is_leaving:
                          ending = f"exited with {status}" if status > 0 else f"died of signal {-status}"
                          say(self.line, ending if status else "succeeded")
                          message = message or self.listen(float("inf"))
                      stop(program)
                      if message == "stop":
                          say(self.line, "stopped")
                          message = self.listen(float("inf"))
                      without_referee = {"killed": "failed rank 0 was killed", "lost": "again rank 0 was lost"}
                      return without_referee.get(message, message), status or 0

                  def run(self) -> int:
                      """Return the container's status. It is 128 or more only for a pod that was told to leave."""
                      if RETRIES and self.failures > int(RETRIES):
                          log("the job has no retry left")
                          return 1
                      verdict, cause, status = "again", "", 0
                      while verdict == "again" and not self.is_leaving:
                          if self.join():
                              log(f"all {SIZE} pods are here")
                              message, status = self.attempt()
                              verdict, _, cause = message.partition(" ")
                          else:
                              verdict, cause = "failed", f"not all pods came to {LEADER} in {WAIT} seconds (MLM_PEER_WAIT)"
                          if verdict == "again":
                              log(f"{cause}, so all start again once it is back")
                      if verdict == "succeeded":
                          return 0
                      if self.is_leaving:
                          time.sleep(1)  # for the referee to pass that on
                          return 143
                      log(f"this attempt has failed: {cause}")
                      with open(FAILURES_FILE or os.devnull, "w") as file:
                          file.write(str(self.failures + 1))
                      # A controller keeps the first pod that it sees fail, and deletes the others with their logs.
                      limit = time.monotonic() + HEAD_START * (cause.startswith("rank ") and cause.split()[1] != str(RANK))
                      while time.monotonic() < limit and not self.is_leaving:
                          time.sleep(0.1)
                      return status if 0 < status < 128 else 1


              def is_running(program: subprocess.Popen[bytes]) -> bool:
                  """Return whether the program runs, and meanwhile reap the orphans that a first process inherits."""
                  while program.poll() is None:
                      ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
                      if not ended:
                          return True
                      if ended.si_pid != program.pid:
                          os.waitpid(ended.si_pid, 0)
                  return False


              def stop(program: subprocess.Popen[bytes]) -> None:
                  """Give the program its grace period, and then kill all that it has left, which could hold a GPU or a port."""
                  program.terminate()
                  with suppress(subprocess.TimeoutExpired):
                      program.wait(GRACE)
                  program.kill()
                  program.wait()
                  while True:
                      orphans = []
                      for path in glob.glob("/proc/self/task/*/children"):
                          with open(path) as file:
                              orphans += [int(word) for word in file.read().split()]
                      if not orphans:
                          return
                      for orphan in orphans:
                          os.kill(orphan, signal.SIGKILL)
                          os.waitpid(orphan, 0)


              signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
              if os.getpid() != 1:  # as with shareProcessNamespace; then orphans must be asked for
                  with suppress(ImportError):
                      import ctypes

                      ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER
              member = Member()
              threading.Thread(target=member.take_signals, daemon=True).start()
              if RANK == 0:
                  threading.Thread(target=referee, daemon=True).start()
              os._exit(member.run())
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
            - refresh.py
            - --out
            - $(MLM_RUN)
            env:
            - name: MLM_RUN
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"
            - name: MLM_JOB
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.annotations['mlmanifest.dev/peer-service']"
            - name: PYTHONUNBUFFERED
              value: "1"
            - name: PET_NPROC_PER_NODE
              value: "1"
            - name: PET_NNODES
              value: "2"
            - name: MASTER_ADDR
              value: $(MLM_RUN)-0.$(MLM_JOB)
            - name: MASTER_PORT
              value: "23456"
            - name: PET_MASTER_ADDR
              value: $(MLM_RUN)-0.$(MLM_JOB)
            - name: PET_MASTER_PORT
              value: "23456"
            - name: WORLD_SIZE
              value: "2"
            - name: NNODES
              value: "2"
            - name: NPROC_PER_NODE
              value: "1"
            - name: MLM_GANG_LEADER
              value: $(MLM_RUN)-0.$(MLM_JOB):29399
            - name: MLM_GANG_SIZE
              value: "2"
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
            - name: MLM_GANG_RANK
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"
            terminationMessagePolicy: FallbackToLogsOnError
          enableServiceLinks: false
          restartPolicy: Never
          subdomain: refresh
  schedule: "0 4 * * 1"
  startingDeadlineSeconds: 600
  timeZone: Asia/Tokyo
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: words-count-b6b8d54d
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: words-count
    mlmanifest.dev/run: words-count-b6b8d54d
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
rules:
- apiGroups:
  - argoproj.io
  resources:
  - workflowtaskresults
  verbs:
  - create
  - patch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
- apiGroups:
  - batch
  resourceNames:
  - words-count-b6b8d54d
  - words-fetch-90fdd500
  resources:
  - jobs
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: words-count-b6b8d54d
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: words-count
    mlmanifest.dev/run: words-count-b6b8d54d
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
roleRef:
  kind: Role
  name: words-count-b6b8d54d
  apiGroup: rbac.authorization.k8s.io
subjects:
- kind: ServiceAccount
  name: steps
---
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: words-count-b6b8d54d
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: words-count
    mlmanifest.dev/run: words-count-b6b8d54d
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    mlmanifest.dev/after: words-fetch-90fdd500
spec:
  entrypoint: steps
  podGC:
    strategy: OnPodSuccess
  podMetadata:
    labels:
      app.kubernetes.io/managed-by: mlmanifest
  podSpecPatch: '{"containers": [{"name": "main", "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"cpu": "500m", "memory": "512Mi"}}}]}'
  serviceAccountName: steps
  templates:
  - name: steps
    dag:
      failFast: false
      tasks:
      - name: after-job-words-fetch
        template: after-job-words-fetch
      - name: create-job-words-count
        depends: after-job-words-fetch.Succeeded
        template: create-job-words-count
      - name: watch-job-words-count
        depends: "create-job-words-count.Succeeded || create-job-words-count.Failed || create-job-words-count.Errored"
        template: watch-job-words-count
  - name: after-job-words-fetch
    resource:
      action: get
      failureCondition: status.conditions.0.type=Failed,status.conditions.1.type=Failed,status.conditions.2.type=Failed
      manifest: |
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: words-fetch-90fdd500
      successCondition: status.completionTime
    retryStrategy:
      backoff:
        duration: 1m
      expression: "not (lastRetry.message matches 'failure condition')"
      limit: "60"
      retryPolicy: Always
  - name: create-job-words-count
    resource:
      action: create
      manifest: |
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: words-count-b6b8d54d
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: words-count
            mlmanifest.dev/run: words-count-b6b8d54d
          annotations:
            kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
            mlmanifest.dev/after: words-fetch-90fdd500
          ownerReferences:
          - apiVersion: argoproj.io/v1alpha1
            kind: Workflow
            name: "{{workflow.name}}"
            uid: "{{workflow.uid}}"
        spec:
          backoffLimit: 1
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
                mlmanifest.dev/job: words-count
                mlmanifest.dev/run: words-count-b6b8d54d
            spec:
              containers:
              - name: main
                image: registry.example.com/words:1
                command:
                - count
                - /data/words-fetch-90fdd500
                - --format
                - "\u007b{ .word }} costs \u0024\u0024$1"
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
                terminationMessagePolicy: FallbackToLogsOnError
                volumeMounts:
                - name: store-default
                  mountPath: /data
              enableServiceLinks: false
              restartPolicy: Never
              securityContext:
                fsGroup: 65533
                fsGroupChangePolicy: OnRootMismatch
              volumes:
              - name: store-default
                persistentVolumeClaim:
                  claimName: default
    retryStrategy:
      backoff:
        duration: 1m
      expression: "not (lastRetry.message matches 'already exists')"
      limit: "3"
      retryPolicy: Always
  - name: watch-job-words-count
    resource:
      action: get
      failureCondition: status.conditions.0.type=Failed,status.conditions.1.type=Failed,status.conditions.2.type=Failed
      manifest: |
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: words-count-b6b8d54d
      successCondition: status.completionTime
    retryStrategy:
      backoff:
        duration: 1m
      expression: "not (lastRetry.message matches 'failure condition|not found|been deleted')"
      limit: "60"
      retryPolicy: Always
  ttlStrategy:
    secondsAfterCompletion: 2147483647
    secondsAfterFailure: 2147483647
    secondsAfterSuccess: 2147483647
---
apiVersion: batch/v1
kind: Job
metadata:
  name: words-fetch-90fdd500
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: words-fetch
    mlmanifest.dev/run: words-fetch-90fdd500
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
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
        mlmanifest.dev/job: words-fetch
        mlmanifest.dev/run: words-fetch-90fdd500
    spec:
      containers:
      - name: main
        image: registry.example.com/words:1
        command:
        - fetch
        - --into
        - /data/words-fetch-90fdd500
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
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - name: store-default
          mountPath: /data
      enableServiceLinks: false
      restartPolicy: Never
      securityContext:
        fsGroup: 65533
        fsGroupChangePolicy: OnRootMismatch
      volumes:
      - name: store-default
        persistentVolumeClaim:
          claimName: default
