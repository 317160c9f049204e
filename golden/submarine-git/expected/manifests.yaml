---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: submarine-tensorboard-pvc
  namespace: growth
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
      storage: 10Gi
---
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: churn-model-c994c7cc
  namespace: growth
  labels:
    app.kubernetes.io/managed-by: mlmanifest
    mlmanifest.dev/job: churn-model
    mlmanifest.dev/run: churn-model-c994c7cc
    submarine-experiment-name: churn_model
  annotations:
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
    kustomize.toolkit.fluxcd.io/substitute: disabled
spec:
  runPolicy:
    backoffLimit: 3
    cleanPodPolicy: Running
  xgbReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: OnFailure
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: churn-model
            mlmanifest.dev/run: churn-model-c994c7cc
            sidecar.istio.io/inject: "false"
            submarine-experiment-name: churn_model
          annotations:
            sidecar.istio.io/inject: "false"
        spec:
          initContainers:
          - name: code-localizer
            image: registry.k8s.io/git-sync/git-sync:v4.5.1
            env:
            - name: GITSYNC_REPO
              value: ssh://git@git.example.com/growth/churn.git
            - name: GITSYNC_REF
              value: release
            - name: GITSYNC_ROOT
              value: /code
            - name: GITSYNC_LINK
              value: current
            - name: GITSYNC_ONE_TIME
              value: "true"
            - name: GITSYNC_GROUP_WRITE
              value: "true"
            - name: GITSYNC_SYNC_TIMEOUT
              value: "1h"
            securityContext:
              runAsUser: 65533
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - name: code-dir
              mountPath: /code
            - name: git-secret
              mountPath: /etc/git-secret
              readOnly: true
          containers:
          - name: xgboost
            image: example.com/churn:3
            command:
            - python
            - /code/current/fit.py
            - --label
            - will churn
            - --eta
            - "0.10"
            env:
            - name: PRICE
              value: $$$5 for $$(USER)
            - name: VERBOSE
              value: "no"
            - name: CODE_PATH
              value: /code
            - name: GIT_CONFIG_COUNT
              value: "1"
            - name: GIT_CONFIG_KEY_0
              value: safe.directory
            - name: GIT_CONFIG_VALUE_0
              value: "*"
            resources:
              requests:
                cpu: 500m
                memory: 1536Mi
              limits:
                cpu: 500m
                memory: 3Gi
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - name: volume
              mountPath: /logs
              subPath: submarine-tensorboard/churn_model
            - name: code-dir
              mountPath: /code
          enableServiceLinks: false
          securityContext:
            fsGroup: 65533
            fsGroupChangePolicy: OnRootMismatch
          volumes:
          - name: code-dir
            emptyDir: {}
          - name: git-secret
            secret:
              defaultMode: 256
              secretName: git-creds
          - name: volume
            persistentVolumeClaim:
              claimName: submarine-tensorboard-pvc
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        metadata:
          labels:
            app.kubernetes.io/managed-by: mlmanifest
            mlmanifest.dev/job: churn-model
            mlmanifest.dev/run: churn-model-c994c7cc
            sidecar.istio.io/inject: "false"
            submarine-experiment-name: churn_model
          annotations:
            sidecar.istio.io/inject: "false"
        spec:
          initContainers:
          - name: code-localizer
            image: registry.k8s.io/git-sync/git-sync:v4.5.1
            env:
            - name: GITSYNC_REPO
              value: ssh://git@git.example.com/growth/churn.git
            - name: GITSYNC_REF
              value: release
            - name: GITSYNC_ROOT
              value: /code
            - name: GITSYNC_LINK
              value: current
            - name: GITSYNC_ONE_TIME
              value: "true"
            - name: GITSYNC_GROUP_WRITE
              value: "true"
            - name: GITSYNC_SYNC_TIMEOUT
              value: "1h"
            securityContext:
              runAsUser: 65533
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - name: code-dir
              mountPath: /code
            - name: git-secret
              mountPath: /etc/git-secret
              readOnly: true
          containers:
          - name: xgboost
            image: example.com/churn:3
            command:
            - python
            - /code/current/fit.py
            - --label
            - will churn
            - --eta
            - "0.10"
            env:
            - name: PRICE
              value: $$$5 for $$(USER)
            - name: VERBOSE
              value: "no"
            - name: CODE_PATH
              value: /code
            - name: GIT_CONFIG_COUNT
              value: "1"
            - name: GIT_CONFIG_KEY_0
              value: safe.directory
            - name: GIT_CONFIG_VALUE_0
              value: "*"
            resources:
              requests:
                cpu: "2"
                memory: 4G
              limits:
                cpu: "2"
                memory: 8G
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - name: volume
              mountPath: /logs
              subPath: submarine-tensorboard/churn_model
            - name: code-dir
              mountPath: /code
          enableServiceLinks: false
          securityContext:
            fsGroup: 65533
            fsGroupChangePolicy: OnRootMismatch
          volumes:
          - name: code-dir
            emptyDir: {}
          - name: git-secret
            secret:
              defaultMode: 256
              secretName: git-creds
          - name: volume
            persistentVolumeClaim:
              claimName: submarine-tensorboard-pvc
