# Amazon EKS with Karpenter.
defaultGpu: nvidia
gpus:
  nvidia:
    nodeSelector: {karpenter.k8s.aws/instance-gpu-manufacturer: nvidia}
    tolerations: &taints [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  t4:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: t4
    tolerations: *taints
    node: {gpus: 8}
  t4g:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: t4g
    tolerations: *taints
    node: {gpus: 2}
  a10g:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: a10g
    tolerations: *taints
    node: {gpus: 8}
  l4:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: l4
    tolerations: *taints
    node: {gpus: 8}
  l40s:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: l40s
    tolerations: *taints
    node: {gpus: 8}
  v100:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: v100
    tolerations: *taints
    node: {gpus: 8}
  a100:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: a100
    tolerations: *taints
    node: {gpus: 8}
  h100:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: h100
    tolerations: *taints
    node: {gpus: 8}
  h200:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: h200
    tolerations: *taints
    node: {gpus: 8}
  b200:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: b200
    tolerations: *taints
    node: {gpus: 8}
  b300:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: b300
    tolerations: *taints
    node: {gpus: 8}
