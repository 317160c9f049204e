apiVersion: v2
name: jobs
version: 1.0.0
description: The jobs of scripts/benchmark.py, as a Helm user would template them
