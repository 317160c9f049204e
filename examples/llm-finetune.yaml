# mlmanifest render examples/llm-finetune.yaml --profile examples/gitops/clusters/onprem.yaml
meta:
  name: sft
  framework: PyTorch
  cmd: >-
    torchrun sft.py --model meta-llama/Llama-3.1-70B --learning-rate {{lr}} --seed {{seed}}
    --output-dir /checkpoints/lr{{lr}}-seed{{seed}}
environment:
  image: registry.example.com/llm/sft:2.3
spec:
  Master: {replicas: 1, resources: &node "cpu=96,memory=1000Gi,gpu=8"}
  Worker: {replicas: 3, resources: *node}
x-mlmanifest:
  sweep: {lr: [1e-5, 3e-5], seed: [1, 2]}
  gpu: h100
  rdma: true
  nprocPerNode: 8
  shm: 64Gi
  memoryLimitFactor: 1
  queue: research
  deadline: 48h
  secrets: {HF_TOKEN: {name: huggingface, key: token}}
  mounts: {/checkpoints: {storage: checkpoints, subPath: sft}}
