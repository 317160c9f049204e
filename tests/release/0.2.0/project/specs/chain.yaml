apiVersion: mlmanifest.dev/v1
kind: Experiment
name: chain
extends: ../team.yaml
mounts: {/ckpt: {storage: default}}
done:
  - chain-prepare
  - chain-train-batch-32-lr-1e-5
steps:
  prepare:
    framework: none
    command: python /src/train.py --out /ckpt/{{run.name}}
    files: {/src: src}
  train:
    after: [prepare]
    gpus: 1
    command: torchrun train.py --data /ckpt/{{steps.prepare.run}} --lr {{lr}} --batch {{batch}}
    sweep: {lr: [1e-5, 3e-5], batch: [32, 64]}
  evaluate:
    after: [train]
    framework: none
    command: python eval.py /ckpt/{{steps.train.run}}
---
apiVersion: mlmanifest.dev/v1
kind: Experiment
name: best
extends: ../team.yaml
after: [chain-evaluate]
framework: none
command: python best.py
