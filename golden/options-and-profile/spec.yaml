name: distil
librarySpec: {name: PyTorch, image: "pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime", cmd: "torchrun distil.py --heat {{heat}}"}
taskSpecs:
  Worker: {replicas: 2, resources: "cpu=8,memory=32Gi,gpu=1"}
x-mlmanifest:
  sweep: {heat: [0.5, 2]}
  run: 2
  elastic: {min: 1, max: 4, maxRestarts: 5}
  gpu: a10g
  shm: 8Gi
  priority: low
  deadline: 1h30m
  retries: 1
  secrets: {WANDB_API_KEY: {name: wandb}}
  mounts: {/data: {storage: corpus, readOnly: true}, /out: {storage: default, subPath: distil}}
  tensorboard: {logdir: /out/events}
  pod: {spec: {containers: [{name: main, workingDir: /app}]}}
