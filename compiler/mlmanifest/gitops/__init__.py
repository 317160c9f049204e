"""The adapters at the edge: projects and their directories, plans, kustomize, Argo CD."""
