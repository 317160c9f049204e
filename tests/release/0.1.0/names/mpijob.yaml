apiVersion: kubeflow.org/v1
kind: MPIJob
metadata: {name: imported}
spec:
  slotsPerWorker: 2
  cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher: {template: {spec: {containers: [{name: mpi, image: "example.com/fit:1"}]}}}
    Worker: {template: {spec: {containers: [{name: mpi, image: "example.com/fit:1"}]}}}
