type: SUBMISSION
submission_id: raysubmit_1
status: SUCCEEDED
entrypoint: " python tune.py --trials 8 "
entrypoint_num_cpus: 2
entrypoint_num_gpus: 0.5
entrypoint_resources: {disk: 1}
metadata: {team: vision}
runtime_env:
  working_dir: https://example.com/tune.zip
  py_modules: [s3://example/tools.zip]
  pip: {packages: [numpy==2.1], pip_check: false}
  config: {setup_timeout_seconds: 600}
  env_vars: {SEED: "7", HUB: "<redacted>"}
  excludes: [data/]
  _ray_commit: 0123abc
