# One entry for each cluster. Point Argo CD, Flux or `kubectl apply -k` at its dir.
outputs:
- paths: [experiments]
  profile: clusters/main.yaml
  dir: deploy/main
