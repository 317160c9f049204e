apiVersion: mlmanifest.dev/v1
kind: Defaults
image: registry.example.com/train:1
mounts: {/ckpt: {storage: default}}
