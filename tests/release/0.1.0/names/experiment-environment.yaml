name: tools
dockerImage: example.com/tools:1
---
meta: {name: named, framework: PyTorch}
environment: {name: tools}
spec: {Master: {}}
