extends: gke
target: kubeflow-v1
namespace: research
defaultGpu: l4
gpus:
  h100:
    node: {gpus: 8, cpu: 200, memory: 1800Gi}
    rdma:
      resources: {rdma/ib: 1}
storage:
  default: {storageClass: standard-rwx, size: 1Ti}
  checkpoints: {size: 2Ti}
scheduler: {kind: kueue, queues: [research, batch], defaultQueue: batch}
ignore: [MLM405] # this cluster has only Training Operator, which restarts pods one by one
labels: {cost-center: ml}
