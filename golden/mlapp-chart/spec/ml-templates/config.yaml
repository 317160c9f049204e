kind: MLApp
metadata:
  name: speech
spec:
  tasks:
  {{- range $step := .steps }}
  - name: {{ $step }}
    resources:
    - name: run
      replicas: 1
      image: example.com/speech:1.10
      command: ./{{ $step }}.sh{{ if eq $step "train" }} --epochs {{ $.epochs.value }}{{ end }} $CORPUS_DIR
      workDir: $SRC_DIR
      volumes: [{name: src}]
  {{- end }}
  volumes:
  - name: src
    gitRepo: {repository: {{ gitRepo .src.value | quote }}}
    subPath: {{ gitSubPath .src.value }}
