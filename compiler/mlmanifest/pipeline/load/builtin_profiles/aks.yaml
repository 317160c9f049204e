# Azure Kubernetes Service. Types select VM sizes. Its manual has GPU pools tainted sku=gpu.
defaultGpu: nvidia
gpus:
  nvidia:
    nodeSelector: {kubernetes.azure.com/accelerator: nvidia}
    tolerations: &taints
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: sku, operator: Equal, value: gpu, effect: NoSchedule}
  t4:
    nodeSelector:
      node.kubernetes.io/instance-type: [Standard_NC4as_T4_v3, Standard_NC8as_T4_v3, Standard_NC16as_T4_v3, Standard_NC64as_T4_v3]
    tolerations: *taints
    node: {gpus: 4}
  v100:
    nodeSelector:
      node.kubernetes.io/instance-type: [Standard_NC6s_v3, Standard_NC12s_v3, Standard_NC24s_v3, Standard_ND40rs_v2]
    tolerations: *taints
    node: {gpus: 8}
  a100:
    nodeSelector:
      node.kubernetes.io/instance-type: Standard_ND96asr_v4
    tolerations: *taints
    node: {gpus: 8}
  a100-80gb:
    nodeSelector:
      node.kubernetes.io/instance-type: [Standard_NC24ads_A100_v4, Standard_NC48ads_A100_v4, Standard_NC96ads_A100_v4, Standard_ND96amsr_A100_v4]
    tolerations: *taints
    node: {gpus: 8}
  h100:
    nodeSelector:
      node.kubernetes.io/instance-type: [Standard_NC40ads_H100_v5, Standard_NC80adis_H100_v5, Standard_ND96isr_H100_v5]
    tolerations: *taints
    node: {gpus: 8}
  h200:
    nodeSelector:
      node.kubernetes.io/instance-type: Standard_ND96isr_H200_v5
    tolerations: *taints
    node: {gpus: 8}
