# Amazon EKS with managed node groups. No label names the GPU model, so types select instance types.
defaultGpu: nvidia
gpus:
  nvidia:
    tolerations: &taints [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  t4:
    nodeSelector:
      node.kubernetes.io/instance-type: [g4dn.xlarge, g4dn.2xlarge, g4dn.4xlarge, g4dn.8xlarge, g4dn.12xlarge, g4dn.16xlarge, g4dn.metal]
    tolerations: *taints
    node: {gpus: 8}
  a10g:
    nodeSelector:
      node.kubernetes.io/instance-type: [g5.xlarge, g5.2xlarge, g5.4xlarge, g5.8xlarge, g5.12xlarge, g5.16xlarge, g5.24xlarge, g5.48xlarge]
    tolerations: *taints
    node: {gpus: 8}
  l4:
    nodeSelector:
      node.kubernetes.io/instance-type: [g6.xlarge, g6.2xlarge, g6.4xlarge, g6.8xlarge, g6.12xlarge, g6.16xlarge, g6.24xlarge, g6.48xlarge]
    tolerations: *taints
    node: {gpus: 8}
  l40s:
    nodeSelector:
      node.kubernetes.io/instance-type: [g6e.xlarge, g6e.2xlarge, g6e.4xlarge, g6e.8xlarge, g6e.12xlarge, g6e.16xlarge, g6e.24xlarge, g6e.48xlarge]
    tolerations: *taints
    node: {gpus: 8}
  v100:
    nodeSelector:
      node.kubernetes.io/instance-type: [p3.2xlarge, p3.8xlarge, p3.16xlarge, p3dn.24xlarge]
    tolerations: *taints
    node: {gpus: 8}
  a100:
    nodeSelector:
      node.kubernetes.io/instance-type: p4d.24xlarge
    tolerations: *taints
    node: {gpus: 8}
  a100-80gb:
    nodeSelector:
      node.kubernetes.io/instance-type: p4de.24xlarge
    tolerations: *taints
    node: {gpus: 8}
  h100:
    nodeSelector:
      node.kubernetes.io/instance-type: [p5.4xlarge, p5.48xlarge]
    tolerations: *taints
    node: {gpus: 8}
  h200:
    nodeSelector:
      node.kubernetes.io/instance-type: [p5e.48xlarge, p5en.48xlarge]
    tolerations: *taints
    node: {gpus: 8}
  b200:
    nodeSelector:
      node.kubernetes.io/instance-type: p6-b200.48xlarge
    tolerations: *taints
    node: {gpus: 8}
