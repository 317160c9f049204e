target: jobset
namespace: lab
storage:
  scratch: {storageClass: fast, size: 1Ti, accessModes: [ReadWriteMany, ReadOnlyMany]}
scheduler: {kind: volcano, defaultQueue: research}
