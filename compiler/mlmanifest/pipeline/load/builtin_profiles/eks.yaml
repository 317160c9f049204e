# Amazon EKS with managed node groups. No label names the GPU model, so types select instance types.
# `node` is the nominal size of the largest machine with the type. docs/platform/accelerators.md has the sources.
spot:
  nodeSelector: {eks.amazonaws.com/capacityType: SPOT}
topologies:
  zone: {label: topology.kubernetes.io/zone}
  layer-1: {label: topology.k8s.aws/network-node-layer-1}
  layer-2: {label: topology.k8s.aws/network-node-layer-2}
  layer-3: {label: topology.k8s.aws/network-node-layer-3}
defaultGpu: nvidia
gpus:
  nvidia:
    tolerations: &taints [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {cpu: 768, memory: 8Ti} # room for machines that are yet to come
  t4:
    nodeSelector:
      node.kubernetes.io/instance-type: [g4dn.xlarge, g4dn.2xlarge, g4dn.4xlarge, g4dn.8xlarge, g4dn.12xlarge, g4dn.16xlarge, g4dn.metal]
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 384Gi}
    rdma: &one-efa {resources: {vpc.amazonaws.com/efa: 1}, env: {FI_PROVIDER: efa}}
  t4g:
    nodeSelector:
      node.kubernetes.io/instance-type: [g5g.xlarge, g5g.2xlarge, g5g.4xlarge, g5g.8xlarge, g5g.16xlarge, g5g.metal]
    tolerations: *taints
    node: {gpus: 2, cpu: 64, memory: 128Gi}
  a10g:
    nodeSelector:
      node.kubernetes.io/instance-type: [g5.xlarge, g5.2xlarge, g5.4xlarge, g5.8xlarge, g5.12xlarge, g5.16xlarge, g5.24xlarge, g5.48xlarge]
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 768Gi}
    rdma: *one-efa
  l4:
    nodeSelector:
      node.kubernetes.io/instance-type: [g6.xlarge, g6.2xlarge, g6.4xlarge, g6.8xlarge, g6.12xlarge, g6.16xlarge, g6.24xlarge, g6.48xlarge]
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 768Gi}
    rdma: *one-efa
  l40s:
    nodeSelector:
      node.kubernetes.io/instance-type: [g6e.xlarge, g6e.2xlarge, g6e.4xlarge, g6e.8xlarge, g6e.12xlarge, g6e.16xlarge, g6e.24xlarge, g6e.48xlarge]
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 1536Gi}
    rdma: *one-efa
  rtx-pro-4500:
    nodeSelector:
      node.kubernetes.io/instance-type: [g7.2xlarge, g7.4xlarge, g7.8xlarge, g7.12xlarge, g7.24xlarge, g7.48xlarge]
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 768Gi}
    rdma: *one-efa
  rtx-pro-6000:
    nodeSelector:
      node.kubernetes.io/instance-type: [g7e.2xlarge, g7e.4xlarge, g7e.8xlarge, g7e.12xlarge, g7e.24xlarge, g7e.48xlarge]
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 2048Gi}
    rdma: *one-efa
  v100:
    nodeSelector:
      node.kubernetes.io/instance-type: [p3.2xlarge, p3.8xlarge, p3.16xlarge, p3dn.24xlarge]
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 768Gi}
    rdma: *one-efa
  a100:
    nodeSelector:
      node.kubernetes.io/instance-type: p4d.24xlarge
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1152Gi}
    rdma:
      wholeNode: true
      resources: {vpc.amazonaws.com/efa: 4}
      env: &efa {FI_PROVIDER: efa, FI_EFA_USE_DEVICE_RDMA: "1", FI_EFA_FORK_SAFE: "1"}
  a100-80gb:
    nodeSelector:
      node.kubernetes.io/instance-type: p4de.24xlarge
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1152Gi}
    rdma:
      wholeNode: true
      resources: {vpc.amazonaws.com/efa: 4}
      env: *efa
  h100:
    nodeSelector:
      node.kubernetes.io/instance-type: [p5.4xlarge, p5.48xlarge]
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 2048Gi}
    rdma:
      wholeNode: true
      resources: {vpc.amazonaws.com/efa: 32}
      env: *efa
  h200:
    nodeSelector:
      node.kubernetes.io/instance-type: [p5e.48xlarge, p5en.48xlarge]
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 2048Gi}
    rdma:
      wholeNode: true
      note: 16 EFA devices are asked for, which is all of a p5en's and half of a p5e's
      resources: {vpc.amazonaws.com/efa: 16}
      env: *efa
  b200:
    nodeSelector:
      node.kubernetes.io/instance-type: p6-b200.48xlarge
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 2048Gi}
    rdma:
      wholeNode: true
      resources: {vpc.amazonaws.com/efa: 8}
      env: *efa
  b300:
    nodeSelector:
      node.kubernetes.io/instance-type: p6-b300.48xlarge
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 4096Gi}
    rdma:
      wholeNode: true
      resources: {vpc.amazonaws.com/efa: 16}
      env: *efa
  radeon-pro-v520:
    resource: amd.com/gpu
    nodeSelector:
      node.kubernetes.io/instance-type: [g4ad.xlarge, g4ad.2xlarge, g4ad.4xlarge, g4ad.8xlarge, g4ad.16xlarge]
    tolerations: [{key: amd.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 4, cpu: 64, memory: 256Gi}
  gaudi:
    resource: habana.ai/gaudi
    nodeSelector:
      node.kubernetes.io/instance-type: dl1.24xlarge
    tolerations: [{key: habana.ai/gaudi, operator: Exists, effect: NoSchedule}]
    node: {gpus: 8, cpu: 96, memory: 768Gi}
  trainium:
    resource: aws.amazon.com/neuron
    nodeSelector:
      node.kubernetes.io/instance-type: [trn1.2xlarge, trn1.32xlarge, trn1n.32xlarge]
    tolerations: &neuron [{key: aws.amazon.com/neuron, operator: Exists, effect: NoSchedule}]
    node: {gpus: 16, cpu: 128, memory: 512Gi}
    cores: 2
    counts: [1, 16]
    rdma:
      wholeNode: true
      note: 8 EFA devices are asked for, which is all of a trn1's and half of a trn1n's
      resources: {vpc.amazonaws.com/efa: 8}
      env: *efa
  trainium2:
    resource: aws.amazon.com/neuron
    nodeSelector:
      node.kubernetes.io/instance-type: [trn2.3xlarge, trn2.48xlarge, trn2u.48xlarge]
    tolerations: *neuron
    node: {gpus: 16, cpu: 192, memory: 2048Gi}
    cores: 4
    counts: [1, 16]
    rdma:
      wholeNode: true
      resources: {vpc.amazonaws.com/efa: 16}
      env: *efa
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
