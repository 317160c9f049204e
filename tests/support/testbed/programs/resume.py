"""Counts to the steps of its config with all-reduces, saving each. The last rank dies at CRASH_AT, once."""

import json
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist

config, folder = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
dist.init_process_group("gloo")
rank, size, checkpoint = dist.get_rank(), dist.get_world_size(), folder / "step"
first = int(checkpoint.read_text()) if checkpoint.exists() else 0
for step in range(first, config["steps"]):
    total = torch.tensor([1.0])
    dist.all_reduce(total)
    if rank == 0:
        folder.mkdir(exist_ok=True)
        checkpoint.write_text(str(step + 1))
    dist.barrier()
    if not first and rank == size - 1 and str(step + 1) == os.environ.get("CRASH_AT"):
        os._exit(1)
sys.stdout.write(f"from step {first} with {total.item():.0f} ranks in {folder}\n")
dist.destroy_process_group()
