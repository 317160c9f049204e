"""What other tools run or need: kustomize, Argo CD, Flux, pre-commit and GitHub."""
