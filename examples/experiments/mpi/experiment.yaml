apiVersion: mlmanifest.dev/v1
kind: Experiment
name: mpi-ranks
framework: mpi
image: mpioperator/openmpi:v0.7.0  # Open MPI, and an sshd that accepts the operator's keys
# This runs once, on the launcher, and starts a rank for each slot of the host file: one for each GPU.
# Ranks start through ssh, so pass each variable that they need with -x.
command: mpirun --allow-run-as-root --bind-to none -x NCCL_DEBUG sh /app/rank.sh
nodes: 2  # the workers
gpus: 4
cpu: 8
memory: 16Gi
env: {NCCL_DEBUG: INFO}
files: {/app/rank.sh: rank.sh}
