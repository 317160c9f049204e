# Amazon EKS with Karpenter. `a100` is either size of that GPU.
# `node` is the nominal size of the largest machine with the type. docs/platform/accelerators.md has the sources.
runAnnotations: {karpenter.sh/do-not-disrupt: "true"} # or consolidation evicts a run
spot:
  nodeSelector: {karpenter.sh/capacity-type: spot}
topologies:
  zone: {label: topology.kubernetes.io/zone}
  layer-1: {label: topology.k8s.aws/network-node-layer-1, existingNodesOnly: true}
  layer-2: {label: topology.k8s.aws/network-node-layer-2, existingNodesOnly: true}
  layer-3: {label: topology.k8s.aws/network-node-layer-3, existingNodesOnly: true}
defaultGpu: nvidia
gpus:
  nvidia:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-manufacturer: nvidia
    tolerations: &taints [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {cpu: 768, memory: 8Ti} # room for machines that are yet to come
  t4:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: t4
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 384Gi}
    rdma: &one-efa {resources: {vpc.amazonaws.com/efa: 1}, env: {FI_PROVIDER: efa}}
  t4g:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: t4g
    tolerations: *taints
    node: {gpus: 2, cpu: 64, memory: 128Gi}
  a10g:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: a10g
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 768Gi}
    rdma: *one-efa
  l4:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: l4
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 768Gi}
    rdma: *one-efa
  l40s:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: l40s
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 1536Gi}
    rdma: *one-efa
  rtx-pro-4500:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: rtx-pro-4500
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 768Gi}
    rdma: *one-efa
  rtx-pro-6000:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: rtx-pro-server-6000
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 2048Gi}
    rdma: *one-efa
  v100:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: v100
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 768Gi}
    rdma: *one-efa
  a100:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: a100
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1152Gi}
    rdma:
      wholeNode: true
      resources: {vpc.amazonaws.com/efa: 4}
      env: &efa {FI_PROVIDER: efa, FI_EFA_USE_DEVICE_RDMA: "1", FI_EFA_FORK_SAFE: "1"}
  a100-40gb:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: a100
      karpenter.k8s.aws/instance-gpu-memory: "40960"
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1152Gi}
    rdma:
      wholeNode: true
      resources: {vpc.amazonaws.com/efa: 4}
      env: *efa
  a100-80gb:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: a100
      karpenter.k8s.aws/instance-gpu-memory: "81920"
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1152Gi}
    rdma:
      wholeNode: true
      resources: {vpc.amazonaws.com/efa: 4}
      env: *efa
  h100:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: h100
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 2048Gi}
    rdma:
      wholeNode: true
      resources: {vpc.amazonaws.com/efa: 32}
      env: *efa
  h200:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: h200
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 2048Gi}
    rdma:
      wholeNode: true
      note: 16 EFA devices are asked for, which is all of a p5en's and half of a p5e's
      resources: {vpc.amazonaws.com/efa: 16}
      env: *efa
  b200:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: b200
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 2048Gi}
    rdma:
      wholeNode: true
      resources: {vpc.amazonaws.com/efa: 8}
      env: *efa
  b300:
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: b300
    tolerations: *taints
    node: {gpus: 8, cpu: 192, memory: 4096Gi}
    rdma:
      wholeNode: true
      resources: {vpc.amazonaws.com/efa: 16}
      env: *efa
  radeon-pro-v520:
    resource: amd.com/gpu
    nodeSelector:
      karpenter.k8s.aws/instance-gpu-name: radeon-pro-v520
    tolerations: [{key: amd.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 4, cpu: 64, memory: 256Gi}
  trainium:
    resource: aws.amazon.com/neuron
    nodeSelector:
      karpenter.k8s.aws/instance-accelerator-name: trainium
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
      karpenter.k8s.aws/instance-accelerator-name: trainium2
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
      karpenter.k8s.aws/instance-accelerator-name: inferentia
    tolerations: *neuron
    node: {gpus: 16, cpu: 96, memory: 192Gi}
    cores: 4
    counts: [1, 4, 16]
  inferentia2:
    resource: aws.amazon.com/neuron
    nodeSelector:
      karpenter.k8s.aws/instance-accelerator-name: inferentia2
    tolerations: *neuron
    node: {gpus: 12, cpu: 192, memory: 768Gi}
    cores: 2
    counts: [1, 6, 12]
