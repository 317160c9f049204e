meta: {name: retired, framework: PyTorch, cmd: python fit.py}
environment: {image: "example.com/fit:1"}
spec: {Master: {resources: cpu=1}}
x-mlmanifest: {done: true}
