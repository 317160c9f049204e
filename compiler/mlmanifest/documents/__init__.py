"""YAML, JSON and Go templates: text to documents with positions, and data back to text."""
