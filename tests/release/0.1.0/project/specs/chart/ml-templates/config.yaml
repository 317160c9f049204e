# A lone pod, with a checkout.
kind: MLApp
metadata: {name: chart}
spec:
  tasks:
  - name: prepare
    resources:
    - {name: run, replicas: 1, image: "example.com/fit:1", command: ./prepare.sh, volumes: [{name: src}]}
  volumes:
  - name: src
    gitRepo: {repository: "https://example.com/lab/fit.git", revision: {{ .revision.value | quote }}}
