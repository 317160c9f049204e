status: OK
code: 200
success: true
result:
  experimentId: experiment-1
  status: Succeeded
  spec:
    meta: {name: reply, framework: XGBoost, cmd: python boost.py, env_vars: {DEPTH: 6}}
    environment: {image: "example.com/boost:1"}
    spec: {master: {resources: cpu=1}, worker: {replicas: 2, resources: cpu=1}}
    code: {sync_mode: git, url: "git@example.com:lab/boost.git"}
