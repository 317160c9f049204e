"""What other tools run or need: kustomize, Argo CD, Flux and pre-commit."""
