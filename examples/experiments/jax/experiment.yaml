apiVersion: mlmanifest.dev/v1
kind: Experiment
name: jax-regression
framework: jax
image: registry.example.com/jax:0.10.2  # your own: Python and `pip install "jax[cuda12]==0.10.2"`
# One process in each pod drives all of that pod's GPUs.
command: python /app/train.py
nodes: 2
gpus: 8
cpu: 16
memory: 64Gi
files: {/app/train.py: train.py}
