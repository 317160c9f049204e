# The kustomization.yaml of an overlay over a rendered directory.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../deploy/main
# Only the outermost kustomization decides the order, and kustomize's own puts a TrainJob before its runtime.
sortOptions: {order: fifo}
labels:
- pairs: {team: research}
  includeTemplates: true # the pods too
