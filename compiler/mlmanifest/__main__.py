"""The two programs."""

import os
import signal
import sys
from contextlib import suppress
from functools import partial

from mlmanifest.cli import commands, console
from mlmanifest.cli.krm import main as krm_command


def _run(command: console.Guarded, name: str) -> None:
    if sys.platform != "win32":
        # A launcher may pass on "ignore", under which neither a worker nor git can be waited for.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        command.main(prog_name=name)
    except SystemExit as stop:
        # Python's own exit takes a sixth of a short run, and makes a reader that has left into status 120.
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(int(stop.code or 0))


main = partial(_run, commands.main, "mlmanifest")
krm = partial(_run, krm_command, "mlmanifest-krm")

if __name__ == "__main__":
    main()
