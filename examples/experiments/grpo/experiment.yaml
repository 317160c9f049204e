# GRPO with TRL. The vLLM server and the sandboxes start with the run, and end with it.
apiVersion: mlmanifest.dev/v1
kind: Experiment
name: grpo
target: jobset
image: registry.example.com/trl:1  # with trl[vllm]
command: >-
  torchrun /app/grpo.py --use_vllm --vllm_mode server --vllm_server_host {{services.gen.host}}
  --output_dir /checkpoints/{{job.name}}
env: {SANDBOXES: "{{services.sandbox.hosts}}"}
gpus: 8
retries: 2
deadline: 24h
files: {/app/grpo.py: grpo.py}
mounts: {/checkpoints: {storage: default, subPath: checkpoints}}
services:
  gen: {command: trl vllm-serve --model Qwen/Qwen3-8B --tensor-parallel-size 2, gpus: 2, port: 8000, health: /health/}
  # It runs what the model writes, so it gets none of the run's secrets and volumes.
  sandbox: {image: registry.example.com/sandbox:1, nodes: 4, cpu: 2, port: 8080, secrets: null, mounts: null, files: null}
