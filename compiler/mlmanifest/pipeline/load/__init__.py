"""Stage 1: paths to documents with positions. The only stage that touches files."""
