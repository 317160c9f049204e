# A Submarine experiment whose Master equals its Workers, swept, with code from git.
meta: {name: sweep, framework: PyTorch, cmd: "python /code/current/fit.py --lr {{lr}}"}
environment: {image: "example.com/fit:1"}
spec:
  Master: {resources: "memory=1Gi,gpu=1"}
  Worker: {resources: "memory=1Gi,gpu=1"}
code: {git: {url: "https://example.com/lab/fit.git", branch: stable}}
x-mlmanifest: {sweep: {lr: [1e-5, 0.1]}}
