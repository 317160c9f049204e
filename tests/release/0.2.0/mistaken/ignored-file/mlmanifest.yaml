outputs:
- {paths: [specs/], dir: deploy, namespace: lab, target: batch}
