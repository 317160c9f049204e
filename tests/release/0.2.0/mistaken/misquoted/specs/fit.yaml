apiVersion: mlmanifest.dev/v1
kind: Experiment
name: fit
image: registry.example.com/train:1
params: {cfg: '{"lr": 0.1}'}
command: |
  tokens=$((1 << 20))
  python train.py --tokens $tokens --cfg "{{cfg}}"
