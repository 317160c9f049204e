# yaml-language-server: $schema=../clusters/main.schema.json
# Each edit that changes what runs makes a new run.
apiVersion: mlmanifest.dev/v1
kind: Experiment
name: hello
image: python:3.12-slim
command: [python, -c, "import os; print('hello from node', os.environ['NODE_RANK'])"]
nodes: 2
cpu: 100m
memory: 128Mi
run: 1 # raise it to run again unchanged
