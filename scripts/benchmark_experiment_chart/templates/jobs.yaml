{{- range $job := .Values.jobs }}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: {{ $job.name }}
  namespace: research
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: {{ $job.stem }}
    mlmanifest.dev/run: {{ $job.name }}
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    kustomize.toolkit.fluxcd.io/substitute: disabled
spec:
  nprocPerNode: {{ quote $job.gpus }}
  runPolicy:
    cleanPodPolicy: Running
  pytorchReplicaSpecs:
    {{- range $role, $replicas := dict "Master" 1 "Worker" (sub $job.nodes 1) }}
    {{ $role }}:
      replicas: {{ $replicas }}
      restartPolicy: ExitCode
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: {{ $job.stem }}
            mlmanifest.dev/run: {{ $job.name }}
        spec:
          containers:
          - name: pytorch
            image: {{ $job.image }}
            terminationMessagePolicy: FallbackToLogsOnError
            command:
            {{- if eq $role "Worker" }}
            - /bin/sh
            - -c
            - 'export NODE_RANK=$$((MLM_INDEX + 1)) MLM_GANG_RANK=$$((MLM_INDEX + 1)); exec "$@"'
            - sh
            {{- end }}
            - /bin/sh
            - -c
            - |
              {{- $.Values.scripts.sh | trimSuffix "\n" | nindent 14 }}
            - sh
            - |
              {{- $.Values.scripts.py | trimSuffix "\n" | nindent 14 }}
            - python3
            - -I
            - -S
            - -c
            - |
              {{- $.Values.scripts.last_words | trimSuffix "\n" | nindent 14 }}
            {{- range $job.command }}
            - {{ quote . }}
            {{- end }}
            env:
            - name: MLM_JOB
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.labels['training.kubeflow.org/job-name']"
            {{- if eq $role "Worker" }}
            - name: MLM_INDEX
              valueFrom:
                fieldRef:
                  fieldPath: "metadata.labels['training.kubeflow.org/replica-index']"
            {{- end }}
            - name: NNODES
              value: {{ quote $job.nodes }}
            - name: NPROC_PER_NODE
              value: {{ quote $job.gpus }}
            - name: MLM_GANG_LEADER
              value: $(MLM_JOB)-master-0:29399
            - name: MLM_GANG_SIZE
              value: {{ quote $job.nodes }}
            {{- if eq $role "Master" }}
            - name: NODE_RANK
              value: "0"
            - name: MLM_GANG_RANK
              value: "0"
            {{- end }}
            {{- range $key, $value := $job.env }}
            - name: {{ $key }}
              value: {{ quote $value }}
            {{- end }}
            - name: MLM_GANG_UNPREPARED
              value: /run/mlmanifest/unprepared
            resources:
              requests:
                cpu: {{ quote $job.cpu }}
                memory: {{ $job.memory }}
              limits:
                cpu: {{ quote $job.cpu }}
                memory: {{ $job.memory }}
                nvidia.com/gpu: {{ quote $job.gpus }}
            volumeMounts:
            - name: mlmanifest-shm
              mountPath: /dev/shm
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
    {{- end }}
{{- end }}
