# Amazon EKS Auto Mode, whose labels are not Karpenter's. `a100` is either size of that GPU.
# `node` is the nominal size of the largest machine with the type. docs/platform/accelerators.md has the sources.
runAnnotations: {karpenter.sh/do-not-disrupt: "true"} # or consolidation evicts a run
spot:
  nodeSelector: {karpenter.sh/capacity-type: spot}
topologies:
  zone: {label: topology.kubernetes.io/zone}
defaultGpu: nvidia
gpus:
  nvidia:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-manufacturer: nvidia
    tolerations: &taints [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {cpu: 768, memory: 8Ti} # room for machines that are yet to come
  t4:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: t4
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 384Gi}
  t4g:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: t4g
    tolerations: *taints
    node: {gpus: 2, cpu: 64, memory: 128Gi}
  a10g:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: a10g
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 768Gi}
  l4:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: l4
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 768Gi}
  l40s:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: l40s
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 1536Gi}
  rtx-pro-4500:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: rtx-pro-4500
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 768Gi}
  rtx-pro-6000:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: rtx-pro-server-6000
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 2048Gi}
  v100:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: v100
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 768Gi}
  a100:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: a100
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1152Gi}
  a100-40gb:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: a100
      eks.amazonaws.com/instance-gpu-memory: "40960"
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1152Gi}
  a100-80gb:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: a100
      eks.amazonaws.com/instance-gpu-memory: "81920"
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1152Gi}
  h100:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: h100
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 2048Gi}
  h200:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: h200
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 2048Gi}
  b200:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: b200
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 2048Gi}
  b300:
    nodeSelector:
      eks.amazonaws.com/instance-gpu-name: b300
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 4096Gi}
  trainium:
    resource: aws.amazon.com/neuron
    nodeSelector:
      node.kubernetes.io/instance-type: [trn1.2xlarge, trn1.32xlarge, trn1n.32xlarge]
    tolerations: &neuron [{key: aws.amazon.com/neuron, operator: Exists, effect: NoSchedule}]
    node: {gpus: 16, cpu: 128, memory: 512Gi}
    cores: 2
    counts: [1, 16]
  trainium2:
    resource: aws.amazon.com/neuron
    nodeSelector:
      node.kubernetes.io/instance-type: [trn2.3xlarge, trn2.48xlarge, trn2u.48xlarge]
    tolerations: *neuron
    node: {gpus: 16, cpu: 192, memory: 2048Gi}
    cores: 4
    counts: [1, 16]
  inferentia:
    resource: aws.amazon.com/neuron
    nodeSelector:
      node.kubernetes.io/instance-type: [inf1.xlarge, inf1.2xlarge, inf1.6xlarge, inf1.24xlarge]
    tolerations: *neuron
    node: {gpus: 16, cpu: 96, memory: 192Gi}
    cores: 4
    counts: [1, 4, 16]
  inferentia2:
    resource: aws.amazon.com/neuron
    nodeSelector:
      node.kubernetes.io/instance-type: [inf2.xlarge, inf2.8xlarge, inf2.24xlarge, inf2.48xlarge]
    tolerations: *neuron
    node: {gpus: 12, cpu: 192, memory: 768Gi}
    cores: 2
    counts: [1, 6, 12]
