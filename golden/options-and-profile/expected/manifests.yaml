---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: default
  namespace: lab
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    cost-center: "4711"
  annotations:
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  accessModes:
  - ReadWriteMany
  resources:
    requests:
      storage: 200Gi
  storageClassName: efs
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: distil-tensorboard
  namespace: lab
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    cost-center: "4711"
    mlmanifest.dev/component: distil-tensorboard
spec:
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      mlmanifest.dev/component: distil-tensorboard
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: mlmanifest
        cost-center: "4711"
        mlmanifest.dev/component: distil-tensorboard
    spec:
      containers:
      - name: main
        image: mirror.example.com/hub/tensorflow/tensorflow:2.18.0
        command:
        - tensorboard
        - --logdir=/out/events
        - --bind_all
        - --port=6006
        ports:
        - name: http
          containerPort: 6006
        readinessProbe:
          tcpSocket:
            port: 6006
        resources:
          requests:
            cpu: 100m
            memory: 512Mi
        volumeMounts:
        - name: store-default
          mountPath: /out
          readOnly: true
          subPath: distil
      serviceAccountName: trainer
      volumes:
      - name: store-default
        persistentVolumeClaim:
          claimName: default
---
apiVersion: v1
kind: Service
metadata:
  name: distil-tensorboard
  namespace: lab
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    cost-center: "4711"
    mlmanifest.dev/component: distil-tensorboard
spec:
  ports:
  - name: http
    port: 6006
    targetPort: 6006
  selector:
    mlmanifest.dev/component: distil-tensorboard
  type: ClusterIP
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: distil-heat-0-5-dd377ede
  namespace: lab
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    cost-center: "4711"
    mlmanifest.dev/job: distil-heat-0-5
    mlmanifest.dev/run: distil-heat-0-5-dd377ede
    sweep.mlmanifest.dev/heat: "0.5"
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    mlmanifest.dev/run-number: "2"
spec:
  elasticPolicy:
    maxReplicas: 4
    maxRestarts: 5
    minReplicas: 1
    rdzvBackend: c10d
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            cost-center: "4711"
            mlmanifest.dev/job: distil-heat-0-5
            mlmanifest.dev/run: distil-heat-0-5-dd377ede
            sidecar.istio.io/inject: "false"
            sweep.mlmanifest.dev/heat: "0.5"
          annotations:
            sidecar.istio.io/inject: "false"
        spec:
          containers:
          - name: pytorch
            image: mirror.example.com/hub/pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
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
            - distil.py
            - --heat
            - "0.5"
            env:
            - name: WANDB_API_KEY
              valueFrom:
                secretKeyRef:
                  name: wandb
                  key: WANDB_API_KEY
            resources:
              limits:
                cpu: "8"
                memory: 32Gi
                nvidia.com/gpu: "1"
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - name: mlmanifest-shm
              mountPath: /dev/shm
            - name: store-corpus
              mountPath: /data
              readOnly: true
              subPath: corpus/v2
            - name: store-default
              mountPath: /out
              subPath: distil
            workingDir: /app
          activeDeadlineSeconds: 5400
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                - matchExpressions:
                  - key: node.kubernetes.io/instance-type
                    operator: In
                    values:
                    - g5.xlarge
                    - g5.2xlarge
                    - g5.4xlarge
                    - g5.8xlarge
                    - g5.12xlarge
                    - g5.16xlarge
                    - g5.24xlarge
                    - g5.48xlarge
          enableServiceLinks: false
          priorityClassName: low
          schedulerName: volcano
          serviceAccountName: trainer
          tolerations:
          - key: nvidia.com/gpu
            effect: NoSchedule
            operator: Exists
          volumes:
          - name: mlmanifest-shm
            emptyDir:
              medium: Memory
              sizeLimit: 8Gi
          - name: store-corpus
            persistentVolumeClaim:
              claimName: datasets
          - name: store-default
            persistentVolumeClaim:
              claimName: default
  runPolicy:
    activeDeadlineSeconds: 5400
    backoffLimit: 3
    cleanPodPolicy: Running
    schedulingPolicy:
      priorityClass: low
      queue: lab
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: distil-heat-2-4d9e5849
  namespace: lab
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    cost-center: "4711"
    mlmanifest.dev/job: distil-heat-2
    mlmanifest.dev/run: distil-heat-2-4d9e5849
    sweep.mlmanifest.dev/heat: "2"
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    mlmanifest.dev/run-number: "2"
spec:
  elasticPolicy:
    maxReplicas: 4
    maxRestarts: 5
    minReplicas: 1
    rdzvBackend: c10d
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            cost-center: "4711"
            mlmanifest.dev/job: distil-heat-2
            mlmanifest.dev/run: distil-heat-2-4d9e5849
            sidecar.istio.io/inject: "false"
            sweep.mlmanifest.dev/heat: "2"
          annotations:
            sidecar.istio.io/inject: "false"
        spec:
          containers:
          - name: pytorch
            image: mirror.example.com/hub/pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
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
            - distil.py
            - --heat
            - "2"
            env:
            - name: WANDB_API_KEY
              valueFrom:
                secretKeyRef:
                  name: wandb
                  key: WANDB_API_KEY
            resources:
              limits:
                cpu: "8"
                memory: 32Gi
                nvidia.com/gpu: "1"
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - name: mlmanifest-shm
              mountPath: /dev/shm
            - name: store-corpus
              mountPath: /data
              readOnly: true
              subPath: corpus/v2
            - name: store-default
              mountPath: /out
              subPath: distil
            workingDir: /app
          activeDeadlineSeconds: 5400
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                - matchExpressions:
                  - key: node.kubernetes.io/instance-type
                    operator: In
                    values:
                    - g5.xlarge
                    - g5.2xlarge
                    - g5.4xlarge
                    - g5.8xlarge
                    - g5.12xlarge
                    - g5.16xlarge
                    - g5.24xlarge
                    - g5.48xlarge
          enableServiceLinks: false
          priorityClassName: low
          schedulerName: volcano
          serviceAccountName: trainer
          tolerations:
          - key: nvidia.com/gpu
            effect: NoSchedule
            operator: Exists
          volumes:
          - name: mlmanifest-shm
            emptyDir:
              medium: Memory
              sizeLimit: 8Gi
          - name: store-corpus
            persistentVolumeClaim:
              claimName: datasets
          - name: store-default
            persistentVolumeClaim:
              claimName: default
  runPolicy:
    activeDeadlineSeconds: 5400
    backoffLimit: 3
    cleanPodPolicy: Running
    schedulingPolicy:
      priorityClass: low
      queue: lab
