apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata: {name: imported}
spec:
  xgbReplicaSpecs:
    Master: {template: {spec: {containers: [{name: xgboost, image: "example.com/fit:1"}]}}}
    Worker: {template: {spec: {containers: [{name: xgboost, image: "example.com/fit:1"}]}}}
