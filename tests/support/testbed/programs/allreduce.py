"""Two all-reduces across pods. Between them the rank FAIL_RANK dies, the first time only."""

import os
import time
from pathlib import Path

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank, marker = dist.get_rank(), Path("/logs/failed")
total = torch.tensor([10.0**rank])
dist.all_reduce(total)
print(f"rank {rank} of {dist.get_world_size()} has {total.item():.0f}", flush=True)
if os.environ.get("FAIL_RANK") == str(rank) and not marker.exists():
    marker.touch()
    print("dying once", flush=True)
    os._exit(1)
time.sleep(2)
dist.all_reduce(total)
print(f"done with {total.item():.0f}", flush=True)
dist.destroy_process_group()
