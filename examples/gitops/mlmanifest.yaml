outputs:
- {paths: [experiments], profile: clusters/gke.yaml, dir: deploy/gke}
- {paths: [experiments], profile: clusters/onprem.yaml, dir: deploy/onprem}
