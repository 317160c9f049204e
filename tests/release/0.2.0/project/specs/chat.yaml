apiVersion: mlmanifest.dev/v1
kind: Experiment
name: chat
extends: ../team.yaml
command: vllm serve /models/base --chat-template /etc/model.toml
deadline: null
gpus: 1
serve: {port: 8000, health: /health}
files: {/etc/model.toml: model.toml}
