apiVersion: mlmanifest.dev/v1
kind: Experiment
name: quoted
extends: ../team.yaml
framework: none
params: {cfg: '{"lr": 0.1}', flags: "--a 1 --b it's", prompt: "a; b $(c) `d` \\e", n: "4", none: ""}
command: |
  # with {{flags}}
  python a.py {{flags}} {{none}} --cfg "{{cfg}}" --cfg='{{cfg}}' --prompt={{prompt}} "<$(printf %s "{{prompt}}")>"
  B={{flags}}; echo "$B" $(( {{n}} * 2 )) | tee /tmp/{{job.name}}
  cat >a.txt <<E
  {{prompt}}
  E
  cat >b.txt <<'E'
  {{prompt}}
  E
