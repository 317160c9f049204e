"""Stage 3: apply the options and the cluster's profile to the model."""

from mlmanifest.place.workloads import place

__all__ = ["place"]
