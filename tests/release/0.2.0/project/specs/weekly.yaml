apiVersion: mlmanifest.dev/v1
kind: Experiment
name: weekly
extends: ../team.yaml
schedule: "@weekly"
framework: none
steps:
  fetch: {command: "python fetch.py {{run.name}}"}
  report: {after: [fetch], command: "python report.py {{steps.fetch.run}}"}
