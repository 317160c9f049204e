"""Stage 4: the model to Kubernetes objects. A target is one row of `targets.TARGETS` and one builder."""
