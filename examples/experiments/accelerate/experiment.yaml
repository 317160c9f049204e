apiVersion: mlmanifest.dev/v1
kind: Experiment
name: zero
image: huggingface/accelerate:gpu-deepspeed-release-1.14.0
# The image activates its conda environment only in a login shell.
# --num_processes is the total over all nodes. Without `standard`, DeepSpeed would start them over ssh.
command: |
  export PATH=/opt/conda/envs/accelerate/bin:$PATH
  accelerate launch --use_deepspeed --zero_stage 2 --deepspeed_multinode_launcher standard \
    --num_machines $NNODES --machine_rank $NODE_RANK --num_processes $((NNODES * NPROC_PER_NODE)) \
    --main_process_ip $MASTER_ADDR --main_process_port $MASTER_PORT \
    --mixed_precision bf16 /app/train.py /checkpoints/{{job.name}}
nodes: 2
gpus: 8
cpu: 16
memory: 128Gi
files: {/app/train.py: train.py}
mounts: {/checkpoints: {storage: default, subPath: checkpoints}}
