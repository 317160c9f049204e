apiVersion: mlmanifest.dev/v1
kind: Experiment
extends: ../team.yaml
name: sft
steps:
  train:
    command: torchrun train.py --lr {{lr}} --out /ckpt/{{run.name}}
    gpus: 8
    sweep: {lr: [1e-5, 3e-5, 1e-4]}
  eval:
    after: [train]
    command: python eval.py /ckpt/{{steps.train.run}} --out /ckpt/scores/{{job.name}}
---
apiVersion: mlmanifest.dev/v1
kind: Experiment
extends: ../team.yaml
name: best
after: [{job: eval, when: ended}]
command: python best.py /ckpt/scores
