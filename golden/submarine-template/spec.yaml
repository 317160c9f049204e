name: tagger
parameters:
- {name: title, required: true}
- {name: rate, value: 0.001}
experimentSpec:
  meta: {name: "{{title}}", framework: TensorFlow, cmd: "python tag.py --rate {{rate}} | tee /logs/out.txt"}
  environment: {name: nlp}
  spec:
    Ps: {replicas: 1, resources: "cpu=1,memory=1G"}
    Worker: {replicas: 1, resources: "cpu=1,memory=2G,gpu=1"}
---
name: tagger
params: {title: tagger-large, spec.Worker.replicas: 4, spec.Worker.resourceMap.memory: 8G}
---
name: nlp
dockerImage: example.com/nlp:9
