# What the team's experiments share. An edit of the image or the mounts starts each of them again.
apiVersion: mlmanifest.dev/v1
kind: Defaults
image: pytorch/pytorch:2.13.0-cuda12.6-cudnn9-runtime
retries: 3
deadline: 12h
mounts:
  /checkpoints: {storage: default, subPath: checkpoints}
