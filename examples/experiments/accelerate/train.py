"""Fit a linear model with Accelerate, and save its state in the folder that the argument names."""

import sys

import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader, TensorDataset

accelerator = Accelerator()
torch.manual_seed(0)
inputs = torch.randn(65536, 16)
loader = DataLoader(TensorDataset(inputs, inputs.sum(1, keepdim=True)), batch_size=16)
model = torch.nn.Linear(16, 1)
optimizer = torch.optim.AdamW(model.parameters(), lr=0.02)
model, optimizer, loader = accelerator.prepare(model, optimizer, loader)

dtype = next(model.parameters()).dtype  # DeepSpeed casts the weights to bf16, but not the batches
for x, y in loader:
    loss = torch.nn.functional.mse_loss(model(x.to(dtype)).float(), y)
    accelerator.backward(loss)
    optimizer.step()
    optimizer.zero_grad()

accelerator.print(f"loss {loss.item():.2g} on {accelerator.num_processes} ranks")
accelerator.save_state(sys.argv[1])  # on every rank, since each holds a shard of the optimizer
accelerator.end_training()
