"""The two programs."""

import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module


def _run(module: str, name: str) -> None:
    # A run makes many small objects and next to no cycles, so collecting them would only cost time.
    gc.disable()
    if sys.platform != "win32":
        # A launcher may pass on "ignore", under which neither a worker nor git can be waited for.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        import_module(module).main(prog_name=name)
    except SystemExit as stop:
        # Nor is it worth freeing them one by one. Files are closed and workers have ended by now.
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(int(stop.code or 0))


def main() -> None:
    _run("mlmanifest.cli.commands", "mlmanifest")


def krm() -> None:
    _run("mlmanifest.cli.krm", "mlmanifest-krm")


if __name__ == "__main__":
    main()
