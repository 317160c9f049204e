apiVersion: mlmanifest.dev/v1
kind: Defaults
image: registry.example.com/train:1
mounts: {/checkpoints: {storage: default}}
retries: 2
