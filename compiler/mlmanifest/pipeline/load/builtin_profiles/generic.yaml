# Any cluster with NVIDIA's GPU Operator or GPU feature discovery.
defaultGpu: nvidia
gpus:
  nvidia:
    nodeSelector: {nvidia.com/gpu.present: "true"}
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  amd:
    resource: amd.com/gpu
    tolerations: [{key: amd.com/gpu, operator: Exists, effect: NoSchedule}]
