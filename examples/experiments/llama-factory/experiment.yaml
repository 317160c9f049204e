apiVersion: mlmanifest.dev/v1
kind: Experiment
name: qwen-lora
image: hiyouga/llamafactory:0.9.5
# The launcher reads NNODES, NODE_RANK, NPROC_PER_NODE, MASTER_ADDR and MASTER_PORT.
command: llamafactory-cli train /config/sft.yaml output_dir=/checkpoints/{{job.name}}
nodes: 2
gpus: 4
cpu: 16
memory: 128Gi
retries: 3
env: {FORCE_TORCHRUN: "1"}  # without it, a pod with one GPU would train alone
secrets: {HF_TOKEN: {name: huggingface, key: token}}
files: {/config/sft.yaml: sft.yaml}  # not at /app, where the image keeps LLaMA-Factory itself
mounts: {/checkpoints: {storage: default, subPath: checkpoints}}
