entrypoint: python tune.py
runtime_env:
  working_dir: ./
  env_vars:
    RAY_IMAGE: example.com/ray:2.9.0
    MIN_WORKERS: "1"
    MAX_WORKERS: "12"
    NUM_GPUS: "1"
    NUM_CPUS: "2"
    WORKER_MEMORY: 8Gi
    KUBE_CONTEXT: laptop
    PATH: /usr/bin
