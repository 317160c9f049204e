# This runs the mlmanifest on your PATH. To have pre-commit install it, name its git repository as `repo`,
# add `rev`, and keep only `- id: mlmanifest-render` (or mlmanifest-check, or mlmanifest-validate).
repos:
- repo: local
  hooks:
  - id: mlmanifest-render
    name: mlmanifest render
    entry: mlmanifest render --pre-commit
    language: system
    pass_filenames: false
    always_run: true
    stages: [pre-commit, pre-merge-commit, manual]
