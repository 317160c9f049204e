"""Waits for SIGTERM, takes a moment to save, and exits with the given status. A second start finds the checkpoint."""

import signal
import subprocess
import sys
import time
from pathlib import Path

checkpoint = Path("/logs/checkpoint")
if checkpoint.exists():
    print("resumed")
    sys.exit(0)
loader = subprocess.Popen(["sleep", "900"])


def save(*_):
    time.sleep(2)
    checkpoint.touch()
    print("saved" if loader.poll() is None else "the signal reached my own child", flush=True)
    sys.exit(int(sys.argv[1]))


signal.signal(signal.SIGTERM, save)
print("waiting", flush=True)
time.sleep(900)
