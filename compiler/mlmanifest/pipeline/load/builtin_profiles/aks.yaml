# Azure Kubernetes Service. Types select VM sizes. Its manual has GPU pools tainted sku=gpu.
# `node` is the nominal size of the largest machine with the type. docs/platform/accelerators.md has the sources.
spot:
  nodeSelector: {kubernetes.azure.com/scalesetpriority: spot} # the newer label, priority, is not on every cluster
  tolerations: [{key: kubernetes.azure.com/scalesetpriority, operator: Equal, value: spot, effect: NoSchedule}]
topologies:
  zone: {label: topology.kubernetes.io/zone}
  pool: {label: kubernetes.azure.com/agentpool} # InfiniBand joins the nodes of one scale set
defaultGpu: nvidia
gpus:
  nvidia:
    nodeSelector:
      kubernetes.azure.com/accelerator: nvidia
    tolerations: &taints
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: sku, operator: Equal, value: gpu, effect: NoSchedule}
    node: {cpu: 768, memory: 8Ti} # room for machines that are yet to come
  t4:
    nodeSelector:
      node.kubernetes.io/instance-type: [Standard_NC4as_T4_v3, Standard_NC8as_T4_v3, Standard_NC16as_T4_v3, Standard_NC64as_T4_v3]
    tolerations: *taints
    node: {gpus: 4, cpu: 64, memory: 440Gi}
  v100:
    nodeSelector:
      node.kubernetes.io/instance-type: [Standard_NC6s_v3, Standard_NC12s_v3, Standard_NC24s_v3, Standard_ND40rs_v2]
    tolerations: *taints
    node: {gpus: 8, cpu: 40, memory: 672Gi}
  a10:
    nodeSelector:
      node.kubernetes.io/instance-type: [Standard_NV6ads_A10_v5, Standard_NV12ads_A10_v5, Standard_NV18ads_A10_v5, Standard_NV36ads_A10_v5, Standard_NV36adms_A10_v5, Standard_NV72ads_A10_v5, Standard_NC8ads_A10_v4, Standard_NC16ads_A10_v4, Standard_NC32ads_A10_v4]
    tolerations: *taints
    node: {gpus: 2, cpu: 72, memory: 880Gi}
  a100:
    nodeSelector:
      node.kubernetes.io/instance-type: Standard_ND96asr_v4
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 900Gi}
    rdma: &infiniband
      wholeNode: true
      note: the cluster is taken to offer rdma/ib, as NVIDIA's Network Operator does with its SR-IOV device plugin
      resources: {rdma/ib: 8}
  a100-80gb:
    nodeSelector:
      node.kubernetes.io/instance-type: [Standard_NC24ads_A100_v4, Standard_NC48ads_A100_v4, Standard_NC96ads_A100_v4, Standard_ND96amsr_A100_v4]
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1900Gi}
    rdma: *infiniband
  h100:
    nodeSelector:
      node.kubernetes.io/instance-type: [Standard_NC40ads_H100_v5, Standard_NC80adis_H100_v5, Standard_ND96isr_H100_v5]
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1900Gi}
    rdma: *infiniband
  h200:
    nodeSelector:
      node.kubernetes.io/instance-type: Standard_ND96isr_H200_v5
    tolerations: *taints
    node: {gpus: 8, cpu: 96, memory: 1850Gi}
    rdma: *infiniband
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
  mi300x:
    resource: amd.com/gpu
    nodeSelector:
      node.kubernetes.io/instance-type: [Standard_ND96is_MI300X_v5, Standard_ND96isr_MI300X_v5]
    tolerations:
    - {key: amd.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: sku, operator: Equal, value: gpu, effect: NoSchedule}
    node: {gpus: 8, cpu: 96, memory: 1850Gi}
    rdma: *infiniband
