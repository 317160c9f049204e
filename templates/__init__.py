"""Manifest templates, container scripts and GitOps snippets."""
