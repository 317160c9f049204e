---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: segmenter
  namespace: vision
  labels:
    mlmanifest.dev/job: segmenter
    mlmanifest.dev/run: segmenter
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  mlPolicy:
    numNodes: 4
    torch: {}
  template:
    spec:
      network:
        enableDNSHostnames: true
        publishNotReadyAddresses: true
      replicatedJobs:
      - name: node
        replicas: 1
        template:
          metadata:
            labels:
              trainer.kubeflow.org/trainjob-ancestor-step: trainer
          spec:
            backoffLimit: 2
            completionMode: Indexed
            completions: 4
            parallelism: 4
            template:
              metadata:
                labels:
                  mlmanifest.dev/run: segmenter
              spec:
                containers:
                - name: node
                  image: example.com/segmenter:4
                  command:
                  - torchrun
                  - train.py
                  - --node=$(NODE)
                  env:
                  - name: MLM_JOB
                    valueFrom:
                      fieldRef:
                        fieldPath: "metadata.labels['jobset.sigs.k8s.io/jobset-name']"
                  - name: PYTHONUNBUFFERED
                    value: "1"
                  - name: MASTER_ADDR
                    value: $(MLM_JOB)-node-0-0.$(MLM_JOB)
                  - name: MASTER_PORT
                    value: "29500"
                  - name: WORLD_SIZE
                    value: "8"
                  - name: RANK
                    valueFrom:
                      fieldRef:
                        fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"
                  - name: NODE
                    valueFrom:
                      fieldRef:
                        fieldPath: spec.nodeName
                  resources:
                    limits:
                      memory: 32Gi
                      nvidia.com/gpu: "2"
                  volumeMounts:
                  - name: keys
                    mountPath: /keys
                restartPolicy: OnFailure
                volumes:
                - name: keys
                  secret:
                    defaultMode: 256
                    secretName: keys
      successPolicy:
        operator: All
        targetReplicatedJobs:
        - node
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: segmenter
  namespace: vision
  labels:
    kueue.x-k8s.io/queue-name: vision
    mlmanifest.dev/job: segmenter
    mlmanifest.dev/run: segmenter
spec:
  runtimeRef:
    kind: TrainingRuntime
    name: segmenter
    apiGroup: trainer.kubeflow.org
  trainer:
    numNodes: 4
    numProcPerNode: 2
