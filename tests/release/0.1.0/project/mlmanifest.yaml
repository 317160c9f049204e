version: 1
outputs:
- {paths: [specs/, operator-only/], profile: kueue.yaml, dir: deploy/kubeflow-v1}
- {paths: [specs/], profile: kueue.yaml, target: trainer-v2, dir: deploy/trainer-v2}
- {paths: [specs/], profile: volcano.yaml, dir: deploy/jobset}
- {paths: [specs/], profile: volcano.yaml, target: batch, namespace: plain, dir: deploy/batch}
