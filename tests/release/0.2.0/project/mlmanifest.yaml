version: 1
maxDeletes: 0
outputs:
- {paths: [specs/, operators/], profile: cluster.yaml, target: kubeflow-v1, adopt: true, dir: deploy/kubeflow-v1}
- {paths: [specs/, operators/], profile: cluster.yaml, target: trainer-v2, adopt: true, dir: deploy/trainer-v2}
- {paths: [specs/], profile: strict.yaml, target: jobset, adopt: true, dir: deploy/jobset}
- {paths: [specs/], profile: strict.yaml, target: batch, adopt: true, dir: deploy/batch}
