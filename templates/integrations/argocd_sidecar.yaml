# kubectl -n argocd patch deployment argocd-repo-server --patch-file FILE
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
      - name: mlmanifest
        image: registry.example.com/mlmanifest:1 # built from the Dockerfile
        command: [/var/run/argocd/argocd-cmp-server]
        securityContext:
          runAsNonRoot: true
          runAsUser: 999
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        volumeMounts:
        - {name: var-files, mountPath: /var/run/argocd}
        - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
        - {name: mlmanifest-tmp, mountPath: /tmp}
      volumes:
      - {name: mlmanifest-tmp, emptyDir: {}}
