apiVersion: mlmanifest.dev/v1
kind: Experiment
name: ray-tasks
framework: ray
image: rayproject/ray:2.52.0-gpu
command: python /app/tasks.py  # runs once, on the head
nodes: 3  # the head and two workers, all alike
gpus: 1
cpu: 4
memory: 16Gi
deadline: 1h
files: {/app/tasks.py: tasks.py}
