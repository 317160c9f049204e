maxDeletes: 5 # a render that would delete or replace more runs needs --restart
# One entry for each cluster. Point Argo CD, Flux or `kubectl apply --server-side -k` at its dir.
outputs:
- paths: [experiments]
  profile: clusters/main.yaml
  dir: deploy/main
  editorSchema: clusters/main.schema.json # render keeps it up to date
