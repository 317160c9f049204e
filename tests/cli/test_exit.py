"""How the program ends when its output cannot be delivered."""

import os
import subprocess

from harness import experiment, save


def test_a_reader_that_has_left_is_no_error(here):
    reading, writing = os.pipe()
    os.close(reading)
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    with open(writing, "wb") as pipe:
        command = ["mlmanifest", "render", save("a.yaml", experiment(retries=0))]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, env=buffered, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
