"""Fit a linear model with DistributedDataParallel, and resume from the last checkpoint."""

import argparse
import os
from pathlib import Path

import torch
import torch.distributed as dist

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--out", type=Path, required=True)
args = parser.parse_args()

device = torch.device("cpu")
if torch.cuda.is_available():
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
dist.init_process_group("nccl" if device.type == "cuda" else "gloo")

model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(16, 1).to(device))
optimizer = torch.optim.SGD(model.parameters(), lr=args.lr)

checkpoint, done = args.out / "last.pt", 0
if checkpoint.exists():
    saved = torch.load(checkpoint, map_location=device)
    model.module.load_state_dict(saved["model"])
    done = saved["step"]

for step in range(done + 1, 501):
    torch.manual_seed(step * dist.get_world_size() + dist.get_rank())
    x = torch.randn(64, 16, device=device)
    loss = torch.nn.functional.mse_loss(model(x), x.sum(1, keepdim=True))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 100 == 0 and dist.get_rank() == 0:
        # Write and then rename, so that a preemption never leaves half a checkpoint.
        args.out.mkdir(parents=True, exist_ok=True)
        torch.save({"model": model.module.state_dict(), "step": step}, args.out / "next.pt")
        (args.out / "next.pt").replace(checkpoint)
        print(f"step {step}: loss {loss.item():.2g} on {dist.get_world_size()} ranks", flush=True)

dist.destroy_process_group()
