# What this cluster offers. `mlmanifest schema profile` lists every field.
extends: generic # or gke, eks, karpenter, aks, openshift
target: batch # it needs no operator; or jobset, trainer-v2 or kubeflow-v1
namespace: default
# storage:
#   default: {storageClass: shared, size: 1Ti} # a class that offers ReadWriteMany
# scheduler: {kind: kueue, queues: [research], defaultQueue: research}
