# List this file under `generators:`, or under `transformers:` to replace the MLApps among the resources.
# Build with both flags: kustomize build --enable-alpha-plugins --enable-exec
# Without --enable-exec, kustomize skips the function in silence, and a sync would prune its objects.
# On trainer-v2, the kustomization needs `sortOptions: {order: fifo}`.
apiVersion: mlmanifest.dev/v1
kind: Render
metadata:
  name: experiments
  annotations:
    config.kubernetes.io/function: |
      exec: {path: mlmanifest-krm}
spec:
  paths: [experiments]
  profile: generic
