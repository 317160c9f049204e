apiVersion: mlmanifest.dev/v1
kind: Experiment
name: words
image: registry.example.com/words:1
framework: none
mounts: {/data: {storage: default}}
steps:
  fetch:
    command: [fetch, --into, "/data/{{run.name}}"]
  count:
    after: [fetch]
    command: [count, "/data/{{steps.fetch.run}}", --format, "{{ .word }} costs $$1"]
    retries: 1
---
apiVersion: mlmanifest.dev/v1
kind: Experiment
name: refresh
image: registry.example.com/words:1
command: torchrun refresh.py --out {{run.name}}
nodes: 2
schedule: "0 4 * * 1"
timeZone: Asia/Tokyo
deadline: 6h
