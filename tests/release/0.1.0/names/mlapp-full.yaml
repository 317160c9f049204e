kind: MLApp
metadata: {name: full, namespace: lab, labels: {team: vision}}
workspace: lab
workspace_id: 7
project_id: 9
spec:
  default_mount_path: /work
  tasks:
  - name: fit
    gitRevisions: [{volumeName: src, revision: v3}]
    datasetRevisions: [{volumeName: faces, revision: "2.0"}]
    resources:
    - name: worker
      replicas: 3
      port: 9000
      maxRestartCount: 2
      minAvailable: 2
      images: {cpu: "example.com/fit:cpu", gpu: "example.com/fit:gpu"}
      command: python fit.py
      args: --epochs 4
      workDir: $SRC_DIR
      nodes: knode:big
      env:
      - {name: OWNER, value: "{{.PROJECT_NAME}}"}
      - {name: EMPTY}
      - {name: HUB, valueFromSecret: hub, secretKey: key}
      resources: {accelerators: {gpu: 2}, requests: {cpu: 500m, memory_mb: 512}, limits: {cpu_mi: 4000, memory: 8Gi}}
      default_volume_mapping: true
    - name: ps
      replicas: 1
      is_permanent: true
      image: example.com/ps:1
      command: python serve.py
      resources: {limits: {cpu: 1}}
      volumes:
      - {name: data, mountPath: /in, subPath: shards, readOnly: true}
      - {name: src, gitRevision: v1}
    - {name: evaluator, replicas: 1, image: "example.com/fit:cpu", command: python score.py}
  - name: Export_Model
    resources:
    - {name: run, replicas: 1, image: "example.com/fit:cpu", command: ./export.sh}
    - {name: unused, replicas: 0, image: "example.com/fit:cpu"}
  uix:
  - {name: board, image: "example.com/board:1", ports: [{port: 6006}]}
  serving:
  - {name: api, image: "example.com/api:1", ports: [{port: 8000}]}
  volumes:
  - {name: data, clusterStorage: scratch, subPath: /shared/data, isWorkspaceLocal: true, isTrainLogDir: true}
  - {name: lib, persistentStorage: {storageName: lib, size: 5Gi}, isLibDir: true, readOnly: true}
  - {name: src, gitRepo: {repository: "https://example.com/lab/fit.git", revision: v2}, subPath: fit/src}
  - {name: faces, datasetFS: {workspace: lab, dataset: faces, version: "1.0"}}
  - {name: cats, dataset: {workspace: lab, dataset: cats}}
  - {name: base, model: {workspace: lab, model: base, version: 3}}
  - {name: raw, s3bucket: {bucket: raw}}
  - {name: tmp, emptyDir: {}, mountPath: /tmp/fit}
  - {name: ram, emptyDir: {medium: Memory, sizeLimit: 1024Mi}}
  - {name: ssd, hostPath: {path: /ssd}}
  - {name: nas, nfs: {server: nas.example.com, path: /export}}
  - {name: own, persistentVolumeClaim: {claimName: own}}
  - {name: flex, flexVolume: {driver: example.com/fs}}
