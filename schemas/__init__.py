"""JSON Schemas of every input, and of the Kubernetes types that are emitted."""
