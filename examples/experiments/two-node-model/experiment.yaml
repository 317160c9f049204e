# One copy of a model on two nodes. Clients call the Service `large` on the port 8000.
apiVersion: mlmanifest.dev/v1
kind: Experiment
name: large
image: vllm/vllm-openai:v0.36.0
# Each pod also gets --nnodes, --node-rank and --master-addr, and the worker gets --headless.
command: vllm serve Qwen/Qwen3-235B-A22B --tensor-parallel-size 8 --pipeline-parallel-size 2
serve: {port: 8000, health: /health, podsPerReplica: 2}
nodes: 1  # replicas
gpus: 8  # for each pod
env: {HF_HUB_CACHE: /models}
secrets: {VLLM_API_KEY: {name: qwen-api, key: key}}  # guards /v1 only
mounts: {/models: {storage: default, subPath: models}}
