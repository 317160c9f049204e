extends: generic
target: trainer-v2
namespace: ml
gpus:
  h100:
    nodeSelector: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    node: {gpus: 8, cpu: 112, memory: 2000Gi}
    rdma:
      resources: {rdma/ib: 8}
      env: {NCCL_IB_HCA: mlx5}
storage:
  default: {storageClass: cephfs}
  checkpoints:
    nfs: {server: nas.example.com, path: /checkpoints}
scheduler: {kind: volcano, queues: [research, batch], defaultQueue: batch}
images: {registry.example.com/: mirror.example.com/}
