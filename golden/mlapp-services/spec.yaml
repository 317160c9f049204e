kind: MLApp
metadata: {name: captions}
spec:
  default_mount_path: /srv
  uix:
  - name: lab
    image: example.com/lab:2
    disabled: true
    ports: [{port: 80, targetPort: 8888}]
    volumes: [{name: home}]
  serving:
  - name: api
    images: {cpu: "example.com/captions:5"}
    command: captions-server --model $WEIGHTS_DIR --peer $PEER
    env: [{name: PEER, value: "http://{{.PROJECT_NAME}}-lab"}]
    resources: {requests: {cpu_mi: 500}, limits: {cpu: 1, memory_mb: 2000}}
    autoscale: {enabled: true, max_replicas: 3}
    ports: [{name: grpc, port: 9000}]
    sources:
    - name: weights
      model: {workspace: lab, model: captions, version: 2.10}
  volumes:
  - name: home
    persistentStorage: {storageName: captions-home, size: 5Gi}
