extends: gke
defaultGpu: a100
namespace: lab
workflows: {serviceAccount: steps}
scheduler: {kind: volcano, defaultQueue: research}
policy:
  podSecurity: baseline
  requireLabels: [team]
  registries: [registry.example.com/, registry.k8s.io/git-sync/]
  pinnedImages: tag
  maxGpusPerJob: 64
  requireDeadline: true
