"""Bounds on input, set far above real use so that a bad file fails fast. docs/limits.md lists them."""

FILE_BYTES = 8 * 1024 * 1024
NESTING = 100
VALUES_PER_FILE = 250_000
ALIASED_VALUES = 100_000
TEMPLATE_OUTPUT = 4 * 1024 * 1024
TEMPLATE_STEPS = 200_000
PROBLEMS = 500
REPLICAS = 10_000
SWEEP_JOBS = 1_000
