version: 1
extends: gke
namespace: lab
defaultGpu: l4
storage:
  default: {storageClass: shared, size: 200Gi}
scheduler: {kind: kueue, queues: [research], defaultQueue: research}
