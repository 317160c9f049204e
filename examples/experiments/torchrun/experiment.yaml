# One job for each learning rate. A restarted job resumes from its own folder.
apiVersion: mlmanifest.dev/v1
kind: Experiment
name: regression
extends: team.yaml
# torchrun needs no flags: it reads the nodes, the ranks and the address from PET_*.
command: torchrun /app/train.py --lr {{lr}} --out /checkpoints/{{job.name}}
nodes: 2
gpus: 8
cpu: 16
memory: 64Gi
files: {/app/train.py: train.py}
sweep: {lr: [0.01, 0.03]}
