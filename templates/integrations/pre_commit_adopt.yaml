# For a repository of plain Kubernetes jobs, with no project file. This runs the mlmanifest on your PATH.
# To have pre-commit install it, name its git repository as `repo`, add `rev`, and keep only `- id: mlmanifest-adopt`.
repos:
- repo: local
  hooks:
  - id: mlmanifest-adopt
    name: mlmanifest validate --adopt
    entry: mlmanifest validate --adopt .
    verbose: true # or pre-commit hides the warnings; args: [--strict] makes them fail
    language: system
    pass_filenames: false
    files: (?i)\.(ya?ml|json|template|tm?pl|j2)([-._]\w+)?$
    stages: [pre-commit, pre-merge-commit, manual]
  # For each Helm chart or kustomization, copy this hook with the command that the one above prints for it.
  # - id: mlmanifest-pipe
  #   name: mlmanifest validate --adopt, for a chart
  #   entry: bash -o pipefail -c
  #   verbose: true
  #   args: ["helm template charts/train | mlmanifest validate --adopt -"]
  #   language: system
  #   pass_filenames: false
  #   files: ^charts/train/
  #   stages: [pre-commit, pre-merge-commit, manual]
