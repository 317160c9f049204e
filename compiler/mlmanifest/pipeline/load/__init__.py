"""Stage 1: paths to documents with positions. With `emit`, the only stage that touches files."""
