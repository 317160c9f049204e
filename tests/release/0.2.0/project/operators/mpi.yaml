apiVersion: mlmanifest.dev/v1
kind: Experiment
name: mpi
extends: ../team.yaml
framework: mpi
command: mpirun python /src/train.py
nodes: 2
gpus: 2
files: {/src: ../specs/src}
