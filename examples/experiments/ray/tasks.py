"""Run tasks that each hold one GPU, and count where Ray put them."""

import socket
import time
from collections import Counter

import ray


@ray.remote(num_gpus=1)
def task():
    time.sleep(5)  # your work goes here; CUDA_VISIBLE_DEVICES names the task's GPU
    return socket.gethostname(), ray.get_gpu_ids()[0]


ray.init()  # joins the job's cluster, through RAY_ADDRESS
for (pod, gpu), count in Counter(ray.get([task.remote() for _ in range(12)])).items():
    print(f"{count} tasks ran on GPU {gpu} of {pod}")
