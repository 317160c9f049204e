apiVersion: mlmanifest.dev/v1
kind: Defaults
image: registry.example.com/train:1
labels: {team: vision}
deadline: 12h
env: {NCCL_DEBUG: WARN}
