---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: captions-home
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
      storage: 5Gi
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: model-lab-captions-2-10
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
  name: captions-api
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/component: captions-api
spec:
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      mlmanifest.dev/component: captions-api
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: mlmanifest
        mlmanifest.dev/component: captions-api
      annotations:
        prometheus.io/port: "9090"
        prometheus.io/scrape: "true"
    spec:
      containers:
      - name: main
        image: example.com/captions:5
        imagePullPolicy: Always
        command:
        - /bin/sh
        - -c
        - 'command -v bash >/dev/null && exec bash -c "$0"; exec /bin/sh -c "$0"'
        - captions-server --model $WEIGHTS_DIR --peer $PEER
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: PROJECT_NAME
          value: captions
        - name: GPU_COUNT
          value: "0"
        - name: RESOURCE_NAME
          value: captions-api
        - name: WEIGHTS_DIR
          value: /srv/weights
        - name: PEER
          value: http://captions-lab
        livenessProbe:
          initialDelaySeconds: 2400
          periodSeconds: 60
          tcpSocket:
            port: 9000
        ports:
        - name: grpc
          containerPort: 9000
          protocol: TCP
        - name: metric
          containerPort: 9090
          protocol: TCP
        resources:
          requests:
            cpu: 500m
            memory: 128Mi
          limits:
            cpu: "1"
            memory: 2G
        volumeMounts:
        - name: store-model-lab-captions-2-10
          mountPath: /srv/weights
      volumes:
      - name: store-model-lab-captions-2-10
        persistentVolumeClaim:
          claimName: model-lab-captions-2-10
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: captions-api
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/component: captions-api
spec:
  maxReplicas: 3
  metrics:
  - resource:
      name: cpu
      target:
        averageUtilization: 100
        type: Utilization
    type: Resource
  minReplicas: 1
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: captions-api
---
apiVersion: v1
kind: Service
metadata:
  name: captions-api
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/component: captions-api
spec:
  ports:
  - name: grpc
    port: 9000
    protocol: TCP
    targetPort: 9000
  selector:
    mlmanifest.dev/component: captions-api
  type: ClusterIP
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: captions-lab
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/component: captions-lab
spec:
  replicas: 0
  revisionHistoryLimit: 1
  selector:
    matchLabels:
      mlmanifest.dev/component: captions-lab
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: mlmanifest
        mlmanifest.dev/component: captions-lab
    spec:
      containers:
      - name: main
        image: example.com/lab:2
        imagePullPolicy: Always
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: PROJECT_NAME
          value: captions
        - name: GPU_COUNT
          value: "0"
        - name: RESOURCE_NAME
          value: captions-lab
        - name: URL_PREFIX
          value: /
        - name: HOME_DIR
          value: /srv/home
        livenessProbe:
          initialDelaySeconds: 2400
          periodSeconds: 60
          tcpSocket:
            port: 8888
        ports:
        - name: port0
          containerPort: 8888
          protocol: TCP
        volumeMounts:
        - name: store-captions-home
          mountPath: /srv/home
      volumes:
      - name: store-captions-home
        persistentVolumeClaim:
          claimName: captions-home
---
apiVersion: v1
kind: Service
metadata:
  name: captions-lab
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/component: captions-lab
spec:
  ports:
  - name: port0
    port: 80
    protocol: TCP
    targetPort: 8888
  selector:
    mlmanifest.dev/component: captions-lab
  type: ClusterIP
