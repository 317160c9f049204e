# A Submarine experiment. Each edit that changes what runs makes a new run.
meta:
  name: hello
  framework: PyTorch
  cmd: python -c "import os; print('hello from rank', os.environ['RANK'])"
environment:
  image: python:3.12-slim
spec:
  Master: {replicas: 1, resources: "cpu=1,memory=512Mi"}
  Worker: {replicas: 1, resources: "cpu=1,memory=512Mi"}
x-mlmanifest:
  retries: 0 # more attempts of the whole job
  run: 1 # raise it to run again unchanged
