"""Runs its arguments as one rank of a gang, whose ranks start together, and stop together when one fails or goes.

Every pod keeps a line to a referee in the pod of rank 0. A pod joins only while it runs no program, so no program can
meet one of an earlier attempt. This needs only the standard library of Python 3.7.
"""

from __future__ import annotations

import glob
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

LEADER = os.environ["MLM_GANG_LEADER"]
HOST, PORT = LEADER.rsplit(":", 1)
RANK, SIZE = int(os.environ["MLM_GANG_RANK"]), int(os.environ["MLM_GANG_SIZE"])
AWAITED = set(range(int(os.environ.get("MLM_GANG_AWAITED", SIZE))))  # the ranks whose success is the job's
GRACE = int(os.environ.get("MLM_GANG_GRACE", 30))
WAIT = int(os.environ.get("MLM_PEER_WAIT", 1800))
SILENCE = 90  # the seconds without an answer after which a pod's node counts as lost
HEAD_START = 5  # the seconds by which the pod of a rank that has failed ends before the others
# These are set where containers restart in place, and the operator's count of that is not exact.
RETRIES, FAILURES_FILE = os.environ.get("MLM_GANG_RETRIES"), os.environ.get("MLM_GANG_FAILURES")
SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}


def log(text: str) -> None:
    os.write(2, f"mlmanifest: {text}\n".encode())


def watched(line: socket.socket) -> socket.socket:
    """Return a line that breaks when the other node falls silent. The kernel answers however busy a pod is."""
    line.settimeout(5)
    line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 10)
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 10)
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, SILENCE * 1000)
    return line


def say(line: socket.socket, text: str) -> None:
    with suppress(OSError):  # listening tells what became of the other end
        line.sendall(f"{text}\n".encode())


def hear(line: socket.socket) -> str:
    """Return the next message, or "killed" if the other process is gone, or "lost" if its node is."""
    try:
        return line.makefile("rb", 0).readline(500).decode(errors="replace").strip() or "killed"
    except OSError:
        return "lost"


def speaking(lines: list[socket.socket], seconds: float) -> list[socket.socket]:
    """Wait up to that long, and return the lines on which something has arrived."""
    poll = select.poll()
    for line in lines:
        poll.register(line, select.POLLIN)
    ready = dict(poll.poll(seconds * 1000))
    return [line for line in lines if line.fileno() in ready]


def referee() -> None:
    while True:
        try:
            lines = gather()
        except OSError as error:
            log(f"cannot listen on port {PORT}: {error}")
            time.sleep(5)
            continue
        verdict = judge(lines)
        for line in sorted(lines, key=lambda line: -lines[line]):  # this pod hears it last, and may then exit
            say(line, verdict)
            line.close()


def gather() -> dict[socket.socket, int]:
    """Wait until every rank has joined, tell all to start, and return the rank on each line."""
    try:
        door = socket.socket(socket.AF_INET6)
        door.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
    except OSError:
        door = socket.socket(socket.AF_INET)
    lines: dict[socket.socket, int] = {}
    failures = 0
    with door:
        door.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        door.bind(("", int(PORT)))
        door.listen(SIZE)
        while len(lines) < SIZE:
            ready = speaking([*lines, door], 60)
            if not ready:
                log(f"still waiting for the ranks {sorted(set(range(SIZE)) - set(lines.values()))[:20]}")
            for line in set(ready) & set(lines):  # a pod speaks here only to leave
                del lines[line]
                line.close()
            if door in ready:
                line = watched(door.accept()[0])
                words = hear(line).split()
                if len(words) != 3 or words[0] != LEADER:  # it meant the job that had this address before
                    line.close()
                    continue
                rank, failures = int(words[1]), max(failures, int(words[2]))
                lines = {other: lines[other] for other in lines if lines[other] != rank}  # the newer pod counts
                lines[line] = rank
    for line in lines:
        say(line, f"start {failures}")
    return lines


def judge(lines: dict[socket.socket, int]) -> str:
    """Return how an attempt ended, as "succeeded", "again" or "failed" with the cause.

    A failure stands only once every rank has stopped, since its cause may be a pod that is preempted or lost.
    """
    succeeded, unstopped, cause, limit = set(), dict(lines), "", float("inf")
    while unstopped and time.monotonic() < limit:
        for line in speaking(list(unstopped), 1):
            word, rank = hear(line), lines[line]
            if word in ("preempted", "lost"):
                return f"again rank {rank} was {word}"
            if word == "succeeded":
                succeeded.add(rank)
            elif not cause:
                cause = f"rank {rank} " + ("was killed, as for lack of memory" if word == "killed" else word)
                limit = time.monotonic() + GRACE + 2 * SILENCE
                for other in lines:
                    say(other, "stop")
            if word in ("stopped", "killed"):
                del unstopped[line]
        if succeeded >= AWAITED:
            return "succeeded"
    return f"failed {cause}"


class Member:
    """This pod's part in the gang."""

    def __init__(self) -> None:
        self.line = socket.socket()
        self.program: subprocess.Popen[bytes] | None = None
        self.is_leaving = False
        self.failures = 0
        with suppress(OSError, ValueError), open(FAILURES_FILE or os.devnull) as file:
            self.failures = int(file.read())

    def take_signals(self) -> None:
        while True:
            caught = signal.sigwaitinfo(SIGNALS)
            if caught.si_signo != signal.SIGTERM:
                if self.program:
                    self.program.send_signal(caught.si_signo)
            elif not (caught.si_pid and os.getpid() == 1):  # from the kubelet, and not a `pkill python` in the pod
                line, self.is_leaving = self.line, True
                say(line, "preempted")

    def listen(self, seconds: float) -> str:
        """Return the referee's next message, or nothing if none comes in time or this pod must leave."""
        limit = time.monotonic() + seconds
        while not self.is_leaving and time.monotonic() < limit:
            if speaking([self.line], 0.1):
                return hear(self.line)
        return ""

    def join(self) -> bool:
        """Wait for the word to start, and return whether it came."""
        log(f"rank {RANK} waits for all {SIZE} pods")
        limit = time.monotonic() + WAIT
        while not self.is_leaving and time.monotonic() < limit:
            self.line.close()
            with suppress(OSError):
                self.line = watched(socket.create_connection((HOST if RANK else "127.0.0.1", int(PORT)), 5))
                say(self.line, "preempted" if self.is_leaving else f"{LEADER} {RANK} {self.failures}")
                word, _, failures = self.listen(limit - time.monotonic()).partition(" ")
                if word == "start":
                    self.failures = int(failures)
                    return True
            time.sleep(0.5)
        return False

    def attempt(self) -> tuple[str, int]:
        """Run the program once. Return the verdict, and the program's status if it ended by itself."""
        self.program = program = subprocess.Popen(
            ["/bin/sh", "-c", 'exec "$@"', "sh", *sys.argv[1:]],
            preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS),
        )
        message = ""
        while is_running(program) and not message and not self.is_leaving:
            message = self.listen(0.1)
        status = program.poll()
        if status is not None and not self.is_leaving:
            ending = f"exited with {status}" if status > 0 else f"died of signal {-status}"
            say(self.line, ending if status else "succeeded")
            message = message or self.listen(float("inf"))
        stop(program)
        if message == "stop":
            say(self.line, "stopped")
            message = self.listen(float("inf"))
        without_referee = {"killed": "failed rank 0 was killed", "lost": "again rank 0 was lost"}
        return without_referee.get(message, message), status or 0

    def run(self) -> int:
        """Return the container's status. It is 128 or more only for a pod that was told to leave."""
        if RETRIES and self.failures > int(RETRIES):
            log("the job has no retry left")
            return 1
        verdict, cause, status = "again", "", 0
        while verdict == "again" and not self.is_leaving:
            if self.join():
                log(f"all {SIZE} pods are here")
                message, status = self.attempt()
                verdict, _, cause = message.partition(" ")
            else:
                verdict, cause = "failed", f"not all pods came to {LEADER} in {WAIT} seconds (MLM_PEER_WAIT)"
            if verdict == "again":
                log(f"{cause}, so all start again once it is back")
        if verdict == "succeeded":
            return 0
        if self.is_leaving:
            time.sleep(1)  # for the referee to pass that on
            return 143
        log(f"this attempt has failed: {cause}")
        with open(FAILURES_FILE or os.devnull, "w") as file:
            file.write(str(self.failures + 1))
        # A controller keeps the first pod that it sees fail, and deletes the others with their logs.
        limit = time.monotonic() + HEAD_START * (cause.startswith("rank ") and cause.split()[1] != str(RANK))
        while time.monotonic() < limit and not self.is_leaving:
            time.sleep(0.1)
        return status if 0 < status < 128 else 1


def is_running(program: subprocess.Popen[bytes]) -> bool:
    """Return whether the program runs, and meanwhile reap the orphans that a first process inherits."""
    while program.poll() is None:
        ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if not ended:
            return True
        if ended.si_pid != program.pid:
            os.waitpid(ended.si_pid, 0)
    return False


def stop(program: subprocess.Popen[bytes]) -> None:
    """Give the program its grace period, and then kill all that it has left, which could hold a GPU or a port."""
    program.terminate()
    with suppress(subprocess.TimeoutExpired):
        program.wait(GRACE)
    program.kill()
    program.wait()
    while True:
        orphans = []
        for path in glob.glob("/proc/self/task/*/children"):
            with open(path) as file:
                orphans += [int(word) for word in file.read().split()]
        if not orphans:
            return
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)


signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
if os.getpid() != 1:  # as with shareProcessNamespace; then orphans must be asked for
    with suppress(ImportError):
        import ctypes

        ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER
member = Member()
threading.Thread(target=member.take_signals, daemon=True).start()
if RANK == 0:
    threading.Thread(target=referee, daemon=True).start()
os._exit(member.run())
