"""PaddlePaddle, which only Training Operator launches."""

from mlmanifest.frameworks.framework import Framework


class Paddle(Framework):
    name, roles, port = "paddle", ("Master", "Worker"), 36543
    is_portable, fails_together = False, True
    kind, container, port_name, restart = "PaddleJob", "paddle", "master", "OnFailure"
