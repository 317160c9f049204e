---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: notebook-pvc-scratch
  namespace: growth
  labels:
    app.kubernetes.io/managed-by: mlmanifest
  annotations:
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 10Gi
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: notebook-pvc-user-scratch
  namespace: growth
  labels:
    app.kubernetes.io/managed-by: mlmanifest
  annotations:
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 100Mi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scratch
  namespace: growth
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/component: scratch
spec:
  replicas: 1
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      mlmanifest.dev/component: scratch
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: mlmanifest
        mlmanifest.dev/component: scratch
    spec:
      containers:
      - name: main
        image: apache/submarine:jupyter-notebook-gpu-0.8.0
        env:
        - name: NB_PREFIX
          value: /
        - name: TZ
          value: UTC
        ports:
        - name: http
          containerPort: 8888
        resources:
          limits:
            cpu: "2"
            memory: 8Gi
            nvidia.com/gpu: "1"
        volumeMounts:
        - name: workspace
          mountPath: /home/jovyan/workspace
        - name: user-setting
          mountPath: /home/jovyan/.jupyter
        - name: mlmanifest-shm
          mountPath: /dev/shm
      enableServiceLinks: false
      nodeSelector:
        nvidia.com/gpu.present: "true"
      securityContext:
        fsGroup: 100
        fsGroupChangePolicy: OnRootMismatch
      terminationGracePeriodSeconds: 120
      tolerations:
      - key: nvidia.com/gpu
        effect: NoSchedule
        operator: Exists
      volumes:
      - name: mlmanifest-shm
        emptyDir:
          medium: Memory
      - name: workspace
        persistentVolumeClaim:
          claimName: notebook-pvc-scratch
      - name: user-setting
        persistentVolumeClaim:
          claimName: notebook-pvc-user-scratch
---
apiVersion: v1
kind: Service
metadata:
  name: scratch
  namespace: growth
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/component: scratch
spec:
  ports:
  - name: http
    port: 80
    targetPort: 8888
  selector:
    mlmanifest.dev/component: scratch
  type: ClusterIP
