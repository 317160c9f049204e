"""The entry points of `mlmanifest`, `mlmanifest-krm` and `kubectl-mlm`."""

import gc
import os
import signal
import sys
from functools import partial
from importlib import import_module

_INTERNAL_ERROR = 3  # as in cli/console.py, which a broken installation cannot import


def _run(name: str, module: str) -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # The names of files are part of a run's name, so the locale must not decide how they are read.
        os.environ.setdefault("PYTHONIOENCODING", getattr(sys.stderr, "encoding", "utf-8"))
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Nearly all that a run keeps is in no cycle, and the collector would walk it over and over.
    gc.disable()
    try:
        from mlmanifest.cli.streams import prepare_streams

        program = import_module(f"mlmanifest.{module}").main
    except Exception as error:  # Python would exit with 1, which means drift
        print(f"{name}: the installation is broken ({error!r}). Install mlmanifest again.", file=sys.stderr)
        sys.exit(_INTERNAL_ERROR)
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    if sys.platform != "win32":
        # A launcher may pass on "ignore", under which neither a worker nor git can be waited for.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    prepare_streams()
    try:
        program.main(prog_name=name)
    except SystemExit as stop:
        # Python's own exit takes a sixth of a short run. Whatever prints has flushed.
        os._exit(int(stop.code or 0))


main = partial(_run, "mlmanifest", "cli.commands")
krm = partial(_run, "mlmanifest-krm", "cli.krm")
kubectl = partial(_run, "kubectl mlm", "kubectl.commands")

if __name__ == "__main__":
    main()
