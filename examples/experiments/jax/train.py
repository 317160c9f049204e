"""Fit a linear model on a batch that is split over the devices of all pods."""

import os

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

# JAX reads none of these variables by itself. This call must come before any use of a device.
jax.distributed.initialize(
    coordinator_address=f"{os.environ['MASTER_ADDR']}:{os.environ['MASTER_PORT']}",
    num_processes=int(os.environ["NNODES"]),
    process_id=int(os.environ["NODE_RANK"]),
    cluster_detection_method="deactivate",
)

rows = NamedSharding(Mesh(jax.devices(), ("data",)), PartitionSpec("data"))
local = np.random.default_rng(jax.process_index()).standard_normal((64 * jax.local_device_count(), 16), np.float32)
batch = jax.make_array_from_process_local_data(rows, local)


@jax.jit
def step(weights, x):
    loss, gradient = jax.value_and_grad(lambda w: ((x @ w - x.sum(1)) ** 2).mean())(weights)
    return weights - 0.1 * gradient, loss


weights = np.zeros(16, np.float32)
for _ in range(100):
    weights, loss = step(weights, batch)
print(f"loss {float(loss):.2g} on {jax.device_count()} devices")
