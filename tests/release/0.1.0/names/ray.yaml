entrypoint: python tune.py
entrypoint_num_gpus: 1
