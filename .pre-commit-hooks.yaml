# A hook that reads the project file always runs: pre-commit would never pass it a deleted spec.
# Without verbose, pre-commit hides the warnings of a hook that passes.
# Without stages, it would also run for the commit message, and after each checkout and merge.
- id: mlmanifest-render
  name: mlmanifest render
  description: Render the project's directories, and fail if that changed anything.
  entry: mlmanifest render --pre-commit
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
- id: mlmanifest-check
  name: mlmanifest check
  description: Fail, with a diff, if the project's directories are out of date.
  entry: mlmanifest check
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
- id: mlmanifest-validate
  name: mlmanifest validate
  description: Report problems in the project's specs and profiles.
  entry: mlmanifest validate
  verbose: true
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
- id: mlmanifest-adopt
  name: mlmanifest validate --adopt
  description: Check the Jobs, JobSets, TrainJobs, RayJobs and their like of any repository. Needs no project file.
  entry: mlmanifest validate --adopt .
  verbose: true
  language: python
  pass_filenames: false
  files: (?i)\.(ya?ml|json|template|tm?pl|j2)([-._]\w+)?$
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
- id: mlmanifest-pipe
  name: mlmanifest validate --adopt, for a chart or a kustomization
  description: Run the command that mlmanifest-adopt prints for a Helm chart or a kustomization. Give it as the one item of args.
  entry: bash -o pipefail -c
  verbose: true
  language: python
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
