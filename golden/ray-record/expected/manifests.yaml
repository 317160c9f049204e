---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: spec-babef8f5
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: spec
    mlmanifest.dev/run: spec-babef8f5
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
spec:
  entrypoint: "python prepare.py && python fit.py"
  rayClusterSpec:
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {}
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: spec
            mlmanifest.dev/run: spec-babef8f5
        spec:
          containers:
          - name: ray-head
            image: rayproject/ray:2.40.0-gpu
            env:
            - name: STORE_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: spec-credentials
                  key: STORE_PASSWORD
            resources:
              requests:
                cpu: "1"
                memory: 4Gi
              limits:
                cpu: "1"
                memory: 4Gi
            terminationMessagePolicy: FallbackToLogsOnError
          enableServiceLinks: false
    rayVersion: "2.40.0"
    workerGroupSpecs:
    - groupName: worker
      replicas: 1
      maxReplicas: 3
      minReplicas: 1
      rayStartParams: {}
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: spec
            mlmanifest.dev/run: spec-babef8f5
        spec:
          containers:
          - name: ray-worker
            image: rayproject/ray:2.40.0-gpu
            env:
            - name: STORE_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: spec-credentials
                  key: STORE_PASSWORD
            resources:
              requests:
                cpu: "2"
                memory: 16Gi
              limits:
                cpu: "9"
                memory: 16Gi
                nvidia.com/gpu: "2"
            terminationMessagePolicy: FallbackToLogsOnError
          enableServiceLinks: false
          nodeSelector:
            nvidia.com/gpu.present: "true"
          tolerations:
          - key: nvidia.com/gpu
            effect: NoSchedule
            operator: Exists
  runtimeEnvYAML: |
    env_vars:
      MAX_WORKERS: "3"
      MIN_WORKERS: "1"
      NUM_GPUS: "2"
      RAY_IMAGE: rayproject/ray:2.40.0-gpu
      SHUFFLE: "on"
      WORKER_MEMORY: 16Gi
    pip:
      packages:
      - lightgbm
      pip_check: false
  shutdownAfterJobFinishes: true
  submissionMode: K8sJobMode
  submitterPodTemplate:
    metadata:
      labels:
        app.kubernetes.io/managed-by: mlmanifest
        mlmanifest.dev/job: spec
        mlmanifest.dev/run: spec-babef8f5
    spec:
      containers:
      - name: ray-submitter
        image: rayproject/ray:2.40.0-gpu
        command:
        - python
        - -c
        - |
          """Submits the job that MLM_RAY_JOB describes, and follows its output.

          KubeRay's own command would paste the entrypoint and the runtime env into a shell.
          """

          import json
          import os
          import time

          from ray.job_submission import JobSubmissionClient

          address = "http://" + os.environ["RAY_DASHBOARD_ADDRESS"].split("://")[-1]
          name = os.environ["RAY_JOB_SUBMISSION_ID"]
          while True:
              try:
                  client = JobSubmissionClient(address)
                  known = [job.submission_id for job in client.list_jobs()]
                  break
              except (OSError, RuntimeError) as error:
                  print(f"mlmanifest: waiting for Ray: {error}", flush=True)
                  time.sleep(2)
          if name not in known:  # an earlier submitter pod may have done it
              client.submit_job(submission_id=name, **json.loads(os.environ["MLM_RAY_JOB"]))
          os.execvp("ray", ["ray", "job", "logs", "--address", address, "--follow", name])
        env:
        - name: MLM_RAY_JOB
          value: '{"entrypoint": "python prepare.py && python fit.py", "runtime_env": {"env_vars": {"MAX_WORKERS": "3", "MIN_WORKERS": "1", "NUM_GPUS": "2", "RAY_IMAGE": "rayproject/ray:2.40.0-gpu", "SHUFFLE": "on", "WORKER_MEMORY": "16Gi"}, "pip": {"packages": ["lightgbm"], "pip_check": false}}}'
        resources:
          requests:
            cpu: 500m
            memory: 200Mi
          limits:
            cpu: "1"
            memory: 1Gi
      restartPolicy: Never
