extends: eks
namespace: lab
storage:
  default: {storageClass: efs, size: 200Gi}
  corpus: {existingClaim: datasets, subPath: corpus/v2}
scheduler: {kind: volcano, queues: [lab], defaultQueue: lab}
images: {docker.io/: mirror.example.com/hub/}
pod: {spec: {serviceAccountName: trainer}}
labels: {cost-center: "4711"}
