# Gets a hash.
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata: {name: repeated}
spec:
  xgbReplicaSpecs:
    Master: &role {replicas: 1, template: {spec: {containers: [{name: xgboost, image: "example.com/boost:1"}]}}}
    Worker: *role
x-mlmanifest: {run: 2}
