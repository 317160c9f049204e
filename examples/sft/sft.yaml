apiVersion: mlmanifest.dev/v1
kind: Experiment
name: sft
image: registry.example.com/train:1
command: torchrun train.py --config /config/sft.toml --lr {{lr}} --out /checkpoints/{{job.name}}
nodes: 4
gpus: 8
files: {/config: configs}
mounts: {/checkpoints: {storage: default}}
sweep: {lr: [1e-5, 3e-5]}
