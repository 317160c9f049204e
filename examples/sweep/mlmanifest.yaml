outputs:
- {paths: [specs/], dir: deploy, profile: cluster.yaml}
