"""Ranks that reduce together until rank 1 raises. The others then fail too, as their peer is gone."""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
for step in range(1000):
    dist.all_reduce(torch.ones(1))
    if (step, dist.get_rank()) == (3, 1):
        raise ValueError("the loss is not a number")
