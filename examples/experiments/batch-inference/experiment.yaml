# Inference over 200 files of requests, 16 at a time. It needs no operator.
apiVersion: mlmanifest.dev/v1
kind: Experiment
name: answers
image: vllm/vllm-openai:v0.36.0
# Under {{job.name}}, a rerun of the failed shards completes what the first run wrote.
command: vllm run-batch --model Qwen/Qwen3-8B -i /in/{{index}}.jsonl -o /out/{{index}}.jsonl
array: {count: 200, parallel: 16, maxFailed: 5}
gpus: 1
retries: 2  # for each shard
deadline: 12h
env: {HF_HUB_CACHE: /models}
mounts:
  /in: {storage: default, subPath: requests, readOnly: true}
  /out: {storage: default, subPath: "results/{{job.name}}"}
  /models: {storage: default, subPath: models}
