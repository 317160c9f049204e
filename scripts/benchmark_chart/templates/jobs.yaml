apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: submarine-tensorboard-pvc
  namespace: research
  labels:
    app.kubernetes.io/managed-by: mlmanifest
  annotations:
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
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
    submarine-experiment-name: {{ $job.stem }}
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
spec:
  runPolicy:
    backoffLimit: 3
    cleanPodPolicy: Running
  pytorchReplicaSpecs:
    {{- range $name, $role := $job.roles }}
    {{ $name }}:
      replicas: {{ $role.replicas }}
      restartPolicy: OnFailure
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: {{ $job.stem }}
            mlmanifest.dev/run: {{ $job.name }}
            sidecar.istio.io/inject: "false"
            submarine-experiment-name: {{ $job.stem }}
          annotations:
            sidecar.istio.io/inject: "false"
        spec:
          containers:
          - name: pytorch
            image: {{ $job.image }}
            terminationMessagePolicy: FallbackToLogsOnError
            command:
            {{- range $job.command }}
            - {{ quote . }}
            {{- end }}
            env:
            {{- range $key, $value := $job.env }}
            - name: {{ $key }}
              value: {{ quote $value }}
            {{- end }}
            resources:
              requests:
                cpu: {{ quote $role.cpu }}
                memory: {{ $role.memoryGi }}Gi
                {{- if $role.gpus }}
                nvidia.com/gpu: {{ quote $role.gpus }}
                {{- end }}
              limits:
                cpu: {{ quote $role.cpu }}
                memory: {{ mul $role.memoryGi 2 }}Gi
                {{- if $role.gpus }}
                nvidia.com/gpu: {{ quote $role.gpus }}
                {{- end }}
            volumeMounts:
            - name: volume
              mountPath: /logs
              subPath: submarine-tensorboard/{{ $job.stem }}
          {{- if $role.gpus }}
            - name: mlmanifest-shm
              mountPath: /dev/shm
          nodeSelector:
            nvidia.com/gpu.present: "true"
          tolerations:
          - key: nvidia.com/gpu
            effect: NoSchedule
            operator: Exists
          {{- end }}
          enableServiceLinks: false
          securityContext:
            fsGroup: 65533
            fsGroupChangePolicy: OnRootMismatch
          volumes:
          {{- if $role.gpus }}
          - name: mlmanifest-shm
            emptyDir:
              medium: Memory
          {{- end }}
          - name: volume
            persistentVolumeClaim:
              claimName: submarine-tensorboard-pvc
    {{- end }}
{{- end }}
