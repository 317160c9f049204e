"""Stage 5: the model to Kubernetes objects. A target is one row of `table.TARGETS` and one builder."""
