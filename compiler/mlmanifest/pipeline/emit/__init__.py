"""Stage 6: objects to stable YAML, as a stream or as a directory."""
