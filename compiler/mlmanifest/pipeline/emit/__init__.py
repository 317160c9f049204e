"""Stage 7: objects to stable YAML."""
