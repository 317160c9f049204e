# GKE Autopilot, which refuses a GPU pod that names no model. So a pod that names no type gets an L4.
# `node` is the nominal size of the largest machine with the type. docs/platform/accelerators.md has the sources.
gpuNodesNeedGpus: true
spot:
  nodeSelector: {cloud.google.com/gke-spot: "true"}
  tolerations: [{key: cloud.google.com/gke-spot, operator: Equal, value: "true", effect: NoSchedule}]
topologies:
  zone: {label: topology.kubernetes.io/zone}
defaultGpu: l4
gpus:
  t4:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-tesla-t4
    tolerations: &taints [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 4, cpu: 96, memory: 624Gi}
  l4:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-l4
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 432Gi}
  a100:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-tesla-a100
    tolerations: *taints
    node: {gpus: 16, cpu: 96, memory: 1360Gi}
  a100-80gb:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-a100-80gb
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1360Gi}
  h100:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-h100-80gb
    tolerations: *taints
    node: {gpus: 8, cpu: 208, memory: 1872Gi}
  h100-mega:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb
    tolerations: *taints
    node: {gpus: 8, cpu: 208, memory: 1872Gi}
  h200:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-h200-141gb
    tolerations: *taints
    node: {gpus: 8, cpu: 224, memory: 2952Gi}
  b200:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-b200
    tolerations: *taints
    node: {gpus: 8, cpu: 224, memory: 3968Gi}
  rtx-pro-6000:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-rtx-pro-6000
    tolerations: *taints
    node: {gpus: 8, cpu: 384, memory: 1440Gi}
