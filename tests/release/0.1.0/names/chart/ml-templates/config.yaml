kind: MLApp
metadata: {name: chart}
spec:
  tasks:
  - name: fit
    resources:
    - {name: run, replicas: 1, image: "example.com/fit:1", command: "./fit.sh {{ .epochs.value }}"}
  - name: fetch
    resources:
    - {name: run, replicas: 1, image: "example.com/fit:1", command: ./fetch.sh}
