# What this cluster offers. `mlmanifest schema profile` lists every field.
extends: generic # or gke, eks, karpenter, aks, openshift
target: kubeflow-v1 # or trainer-v2, jobset, or batch if the cluster has no operator
namespace: default
# storage:
#   default: {storageClass: shared, size: 1Ti} # a class that offers ReadWriteMany
# scheduler: {kind: kueue, queues: [research], defaultQueue: research}
