"""Runs its arguments, and after a failure repeats the exception that a launcher's own report has buried.

A container's status keeps only the last 2 KB of its log. This needs only the standard library of Python 3.6.
"""

import os
import re
import select
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
TRACEBACK = r"Traceback \(most recent call last\):\n((?:[ \t].*\n)+)(\S.*\n)"
OF_A_LAUNCHER = r"\S*(?:ChildFailedError|SignalException)|\S*CalledProcessError.*python"
OF_A_PEER = r"Error: .*Connection (?:closed|reset) by (?:remote )?peer"


def buried_exception(log: str) -> str:
    """Return the end of the last traceback of the process that the launcher blames, unless the log ends with it."""
    blamed = re.findall(r"(?s)Root Cause.{,300}?rank *: (\d+)", log)
    own = "".join(re.findall(rf"\[rank{blamed[-1]}\]: ?(.*\n)", log)) if blamed else ""
    for text in (own, re.sub(r"\[rank\d+\]: ?", "", log)):
        for frames, error in reversed(re.findall(TRACEBACK, text)):
            if not re.match(OF_A_LAUNCHER, error):
                return "" if error in log[-1000:] else frames[-700:].split("\n", len(frames) > 700)[-1] + error[:700]
    return ""


def pass_signals_on(pid: int) -> None:
    while True:
        caught = signal.sigwaitinfo(SIGNALS)
        if caught.si_signo != signal.SIGTERM or caught.si_pid in (0, os.getppid()):  # and not a `pkill` in the pod
            with suppress(OSError):
                os.kill(pid, caught.si_signo)


def main() -> int:
    pipes = {1: os.pipe(), 2: os.pipe()}
    try:
        program = subprocess.Popen(
            sys.argv[1:],
            stdout=pipes[1][1],
            stderr=pipes[2][1],
            preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS),
        )
    except OSError as error:
        print(f"mlmanifest: {sys.argv[1]}: {error.strerror}", file=sys.stderr)
        return 127
    threading.Thread(target=pass_signals_on, args=(program.pid,), daemon=True).start()
    tails, status, reads_left = {1: b"", 2: b""}, None, 50
    while reads_left:
        ready = select.select([pipe[0] for pipe in pipes.values()], [], [], 0.05 if status is None else 0)[0]
        for stream in (stream for stream in pipes if pipes[stream][0] in ready):
            data = os.read(pipes[stream][0], 65536)
            tails[stream] = tails[stream][-131072:] + data
            while data:
                data = data[os.write(stream, data) :]
        if status is None:
            pid, code = os.waitpid(-1, os.WNOHANG)  # the first process of a container also inherits orphans
            status = (128 + (code & 127) if code & 127 else code >> 8) if pid == program.pid else None
        else:
            reads_left = reads_left - 1 if ready else 0  # an orphan may write for ever
    for stream in (2, 1) if status else ():
        words = buried_exception(tails[stream].decode(errors="replace"))
        if words:
            os.write(2, f"mlmanifest: the last exception was:\n{words.rstrip()}\n".encode())
            if re.search(OF_A_PEER, words):
                time.sleep(3)  # the peer that has gone is to be seen failing first
            break
    return status or 0


if os.isatty(1):
    os.execvp(sys.argv[1], sys.argv[1:])
with suppress(OSError), open("/proc/self/comm", "w") as name:  # so that `pkill -9 python` spares it
    name.write("mlmanifest")
signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
os._exit(main())
