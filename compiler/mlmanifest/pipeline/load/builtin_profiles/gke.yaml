# Google Kubernetes Engine. node.gpus is that of the largest machine with the type.
defaultGpu: nvidia
gpus:
  nvidia:
    tolerations: &taints [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  t4:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-tesla-t4
    tolerations: *taints
    node: {gpus: 4}
  p4:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-tesla-p4
    tolerations: *taints
    node: {gpus: 4}
  p100:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-tesla-p100
    tolerations: *taints
    node: {gpus: 4}
  v100:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-tesla-v100
    tolerations: *taints
    node: {gpus: 8}
  l4:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-l4
    tolerations: *taints
    node: {gpus: 8}
  a100:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-tesla-a100
    tolerations: *taints
    node: {gpus: 16}
  a100-80gb:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-a100-80gb
    tolerations: *taints
    node: {gpus: 8}
  h100:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-h100-80gb
    tolerations: *taints
    node: {gpus: 8}
  h100-mega:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb
    tolerations: *taints
    node: {gpus: 8}
  h200:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-h200-141gb
    tolerations: *taints
    node: {gpus: 8}
  b200:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-b200
    tolerations: *taints
    node: {gpus: 8}
  gb200:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-gb200
    tolerations: *taints
    node: {gpus: 4}
  rtx-pro-6000:
    nodeSelector:
      cloud.google.com/gke-accelerator: nvidia-rtx-pro-6000
    tolerations: *taints
    node: {gpus: 8}
