name: proposed
environment: {image: "example.com/fit:1"}
code: {mode: git, url: "https://example.com/lab/fit.git"}
spec: {type: PyTorch, Master: {resources: cpu=1, cmd: python fit.py}}
