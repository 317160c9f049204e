# Derived by mlmanifest profile from a dump of the cluster. Edit it freely.
# A pool that is scaled to zero has no node in a dump, so its GPU type and its size may be missing here.
# Each size is what the largest node has left for one pod, beside its DaemonSets.
# Cordoned or not ready, and left out of the sizes where others remain: 1 node.
extends: bare

# The cluster's CRDs also allow batch.
target: jobset
# The only one with a queue.
namespace: research

defaultGpu: nvidia
gpus:
  # Any whole NVIDIA GPU. 3 nodes with 1 or 8 each. Not opened here: 1 node tainted cloud.google.com/gke-spot=true.
  nvidia:
    nodeSelector: {cloud.google.com/gke-nodepool: [a3, a3-spot, l4-large, l4-small]}
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 8, cpu: 207160m, memory: 1826Gi}
  # 1 node with 4. The image must be built for Arm.
  gb200:
    nodeSelector: {cloud.google.com/gke-accelerator: nvidia-gb200, kubernetes.io/arch: arm64}
    tolerations:
    - {key: kubernetes.io/arch, value: arm64, effect: NoSchedule}
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    node: {gpus: 4, cpu: 207310m, memory: 1826Gi}
    spot: false
  # 1 node with 8. Not opened here: 1 node tainted cloud.google.com/gke-spot=true.
  h100:
    nodeSelector: {cloud.google.com/gke-accelerator: nvidia-h100-80gb}
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 8, cpu: 207160m, memory: 1826Gi}
  # 2 nodes with 1 or 8 each.
  l4:
    nodeSelector: {cloud.google.com/gke-accelerator: nvidia-l4, cloud.google.com/gke-nodepool: [l4-large, l4-small]}
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 8, cpu: 95590m, memory: 362Gi}
    spot: false
  # 1 node with 32. These are shares of a GPU's time.
  l4-shared:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-l4
      cloud.google.com/gke-gpu-sharing-strategy: time-sharing
      cloud.google.com/gke-max-shared-clients-per-gpu: "4"
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 32, cpu: 207310m, memory: 1826Gi}
    maxPerPod: 1
    spot: false

# The most that any node has, for pods with no GPU type and no pool.
node: {cpu: 207310m, memory: 1826Gi}

# So a pod that no pool can take is a warning.
allNodesInPools: true
nodePools:
  a3:
    nodeSelector: {cloud.google.com/gke-nodepool: a3}
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 8, cpu: 207160m, memory: 1826Gi}
    gpus: [nvidia, h100]
    spot: false
  a3-spot:
    nodeSelector: {cloud.google.com/gke-nodepool: a3-spot}
    tolerations:
    - {key: cloud.google.com/gke-spot, value: "true", effect: NoSchedule}
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    node: {gpus: 8, cpu: 207160m, memory: 1826Gi}
    gpus: [nvidia, h100]
    spot: true
  a4x:
    nodeSelector: {cloud.google.com/gke-nodepool: a4x}
    tolerations:
    - {key: kubernetes.io/arch, value: arm64, effect: NoSchedule}
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    node: {gpus: 4, cpu: 207310m, memory: 1826Gi}
    gpus: [gb200]
    spot: false
  default-pool:
    nodeSelector: {cloud.google.com/gke-nodepool: default-pool}
    node: {gpus: 0, cpu: 7810m, memory: 28207Mi}
    spot: false
  l4-large:
    nodeSelector: {cloud.google.com/gke-nodepool: l4-large}
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 8, cpu: 95590m, memory: 362Gi}
    gpus: [nvidia, l4]
    spot: false
  l4-shared:
    nodeSelector: {cloud.google.com/gke-nodepool: l4-shared}
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 32, cpu: 207310m, memory: 1826Gi}
    gpus: [l4-shared]
    spot: false
  l4-small:
    nodeSelector: {cloud.google.com/gke-nodepool: l4-small}
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 1, cpu: 11800m, memory: 42970Mi}
    gpus: [nvidia, l4]
    spot: false

spot:
  nodeSelector: {cloud.google.com/gke-spot: "true"}
  tolerations: [{key: cloud.google.com/gke-spot, value: "true", effect: NoSchedule}]

# Access modes are told from each class's provisioner.
storage:
  # Not the cluster's default class, but one that the pods of a job can share.
  default: {storageClass: standard-rwx, accessModes: [ReadWriteMany]}
  standard-rwo: {storageClass: standard-rwo, accessModes: [ReadWriteOnce]}

scheduler:
  kind: kueue
  queues: [training]
  namespaces: [research]
  defaultQueue: training

policy: {podSecurity: baseline}
