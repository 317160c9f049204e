"""The two programs."""

import gc
from importlib import import_module


def _run(module: str, name: str) -> None:
    # A run makes many small objects and next to no cycles, so collecting them would only cost time:
    # while importing, while compiling, and once more as the interpreter exits.
    gc.disable()
    try:
        import_module(module).main(prog_name=name)
    finally:
        gc.freeze()


def main() -> None:
    _run("mlmanifest.cli.commands", "mlmanifest")


def krm() -> None:
    _run("mlmanifest.cli.krm", "mlmanifest-krm")


if __name__ == "__main__":
    main()
