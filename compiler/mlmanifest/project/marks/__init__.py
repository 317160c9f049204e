"""The commands that write `done`, `dropped` and `reruns` into specs: retire, cancel and rerun."""
