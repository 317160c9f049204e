# A Deployment and a Service. Do not name it `vllm`: Kubernetes would set VLLM_PORT, which vLLM reads.
apiVersion: mlmanifest.dev/v1
kind: Experiment
name: qwen
image: vllm/vllm-openai:v0.11.0
# vLLM uses one GPU unless it is told otherwise, so keep --tensor-parallel-size equal to `gpus`.
command: [vllm, serve, Qwen/Qwen3-8B, --tensor-parallel-size=2, --max-model-len=8192]
serve: {port: 8000, health: /health}
nodes: 1  # replicas
gpus: 2
cpu: 8
memory: 64Gi
env: {HF_HUB_CACHE: /models}
secrets: {VLLM_API_KEY: {name: qwen-api, key: key}}  # guards /v1 only
mounts: {/models: {storage: default, subPath: models}}
