meta:
  name: full
  namespace: lab
  framework: TensorFlow
  cmd: "python fit.py --note 'café' | tee $OUT"
  envVars: {OUT: /logs/out, VERSION: 1.10, EMPTY: "", KEY: "****"}
  tags: [nightly]
environment: {image: "example.com/fit:1"}
spec:
  Chief: {resourceMap: {cpu: 500m, memory: 1.5G}, cmd: [python, lead.py], envVars: {LEAD: yes}}
  Ps: {replicas: 2, cpu: 2, memory: 2Gi, image: "example.com/ps:1"}
  Worker: {replicas: 3, resources: "cpu=4,memory=8192M,nvidia.com/gpu=2"}
  Evaluator: {replicas: 0}
code: {git: {url: "https://example.com/lab/fit.git", branch: stable, username: bot, trustCerts: true}}
