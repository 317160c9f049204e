apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {generateName: nightly-, namespace: lab, labels: {team: vision}, uid: "1"}
spec:
  nprocPerNode: "2"
  elasticPolicy: {rdzvBackend: c10d, minReplicas: 1, maxReplicas: 4, maxRestarts: 5}
  backoffLimit: 2
  runPolicy: {activeDeadlineSeconds: 600}
  pytorchReplicaSpecs:
    worker:
      replicas: 2
      restartPolicy: ExitCode
      template:
        metadata: {labels: {tier: batch}}
        spec:
          containers:
          - name: fit
            image: example.com/fit:1
            args: [--epochs, 4, $(SEED)]
            env: [{name: SEED, value: 7}]
            resources: {limits: {cpu: 1000m, memory: 5120Mi}}
          volumes: [{name: tmp, emptyDir: {}}]
status: {}
