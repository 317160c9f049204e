"""YAML, JSON and Go templates to documents with positions, those checked against a schema, and data back to text."""
