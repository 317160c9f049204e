kind: MLApp
metadata:
  name: flowers
  labels: {team: vision}
spec:
  default_mount_path: /work
  tasks:
  - name: train
    resources:
    - name: worker
      replicas: 2
      port: 2222
      images: {cpu: "tensorflow/tensorflow:2.18.0", gpu: "tensorflow/tensorflow:2.18.0-gpu"}
      command: python train.py --data $DATA_DIR --out $TRAINING_DIR/$BUILD_ID
      workDir: $SRC_DIR
      resources:
        accelerators: {gpu: 1}
        limits: {cpu: 4, memory: 16Gi}
      default_volume_mapping: true
    - name: ps
      replicas: 1
      port: 2222
      is_permanent: true
      images: {cpu: "tensorflow/tensorflow:2.18.0"}
      command: python train.py
      workDir: $SRC_DIR
      volumes: [{name: src}]
  uix:
  - name: tensorboard
    images: {cpu: "tensorflow/tensorflow:2.18.0"}
    command: tensorboard --logdir $TRAINING_DIR --bind_all
    ports: [{name: http, port: 80, targetPort: 6006}]
    volumes: [{name: training, readOnly: true}]
  volumes:
  - {name: data, clusterStorage: default, subPath: /shared/flowers, readOnly: true}
  - {name: training, clusterStorage: default}
  - name: src
    gitRepo: {repository: "https://git.example.com/vision/flowers.git", revision: v1.2}
    subPath: flowers
