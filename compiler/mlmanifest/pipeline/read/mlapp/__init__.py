"""Kuberlab's MLApp format."""
