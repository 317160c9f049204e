# AKS with node auto-provisioning. Types select VM sizes where the size's name does not tell the GPU.
# `node` is the nominal size of the largest machine with the type. docs/platform/accelerators.md has the sources.
runAnnotations: {karpenter.sh/do-not-disrupt: "true"} # or consolidation evicts a run
spot:
  nodeSelector: {karpenter.sh/capacity-type: spot}
  tolerations: [{key: kubernetes.azure.com/scalesetpriority, operator: Equal, value: spot, effect: NoSchedule}]
topologies:
  zone: {label: topology.kubernetes.io/zone}
defaultGpu: nvidia
gpus:
  nvidia:
    nodeSelector:
      karpenter.azure.com/sku-gpu-manufacturer: nvidia
    tolerations: &taints
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: sku, operator: Equal, value: gpu, effect: NoSchedule}
    node: {cpu: 768, memory: 8Ti} # room for machines that are yet to come
  t4:
    nodeSelector:
      karpenter.azure.com/sku-gpu-name: T4
    tolerations: *taints
    node: {gpus: 4, cpu: 64, memory: 440Gi}
  v100:
    nodeSelector:
      node.kubernetes.io/instance-type: [Standard_NC6s_v3, Standard_NC12s_v3, Standard_NC24s_v3, Standard_ND40rs_v2]
    tolerations: *taints
    node: {gpus: 8, cpu: 40, memory: 672Gi}
  a10:
    nodeSelector:
      karpenter.azure.com/sku-gpu-name: A10
    tolerations: *taints
    node: {gpus: 2, cpu: 72, memory: 880Gi}
  a100:
    nodeSelector:
      node.kubernetes.io/instance-type: Standard_ND96asr_v4
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 900Gi}
  a100-80gb:
    nodeSelector:
      node.kubernetes.io/instance-type: [Standard_NC24ads_A100_v4, Standard_NC48ads_A100_v4, Standard_NC96ads_A100_v4, Standard_ND96amsr_A100_v4]
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1900Gi}
  h100:
    nodeSelector:
      karpenter.azure.com/sku-gpu-name: H100
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1900Gi}
  h200:
    nodeSelector:
      karpenter.azure.com/sku-gpu-name: H200
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1850Gi}
  gb200:
    nodeSelector:
      node.kubernetes.io/instance-type: Standard_ND128isr_NDR_GB200_v6
    tolerations: *taints
    node: {gpus: 4, cpu: 128}
  gb300:
    nodeSelector:
      node.kubernetes.io/instance-type: Standard_ND128isr_GB300_v6
    tolerations: *taints
    node: {gpus: 4, cpu: 128}
