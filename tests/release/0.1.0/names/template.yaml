name: filled
parameters: [{name: lr, value: 0.10}, {name: tag, value: "1"}]
experimentSpec:
  meta: {name: filled, framework: PyTorch, cmd: "python fit.py --lr {{lr}}"}
  environment: {image: "example.com/fit:{{tag}}"}
  spec: {Master: {resources: "cpu=1,memory=4Gi,gpu=1"}}
