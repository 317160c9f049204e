from mlmanifest.cli import main

main(prog_name="mlmanifest")
