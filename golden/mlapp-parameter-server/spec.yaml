kind: MLApp
metadata: {name: ranker, namespace: search, labels: {team: relevance}}
workspace: search
workspace_id: "12"
spec:
  tasks:
  - name: fit
    labels: {stage: fit}
    resources:
    - name: worker
      labels: {part: worker}
      replicas: 3
      minAvailable: 2
      maxRestartCount: 1
      port: 5000
      images: {cpu: "example.com/ranker:7", gpu: "example.com/ranker:7-cuda"}
      command: TF_CONFIG=$(tf_conf worker) python fit.py
      args: --out=$RUNS_DIR/$BUILD_ID
      workdir: $LIB_DIR
      env: [{name: PYTHONPATH, value: /opt/ranker}, {name: DECAY, value: 1e-4}]
      resources:
        accelerators: {gpu: 2}
        requests: {cpu: 1500mi, memory: 1024Mi}
        limits: {cpu: 2000m, memory: 6Gi}
      volumes: [{name: lib}, {name: runs}]
    - name: ps
      replicas: 1
      is_permanent: true
      images: {cpu: "example.com/ranker:7"}
      command: python serve_parameters.py $PS_NODES
  volumes:
  - {name: lib, isLibDir: true, clusterStorage: team, subPath: /lib, mountPath: /team/lib}
  - {name: runs, clusterStorage: team}
