"""Facts about Kubernetes and its operators that several stages need."""
