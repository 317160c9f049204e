"""The stand-ins for what only a pod knows: an array's index, and the addresses of a run's services.

They are part of a run's name, so they can never change. No shell gives a meaning to any of their characters.
"""

import re

INDEX = "0x6d6c6d696e646578"
"""The stand-in for `{{index}}`. It is a number, so that it may stand in a shell's arithmetic."""
HOSTS = re.compile(r"mlmanifest\.(hosts?)\.of\.([a-z0-9-]+)\.end")
"""Matches the stand-in for a service's first address or for all of them, with that word and the service's name."""


def hosts_of_service(name: str, word: str = "hosts") -> str:
    """Return the stand-in for all the addresses of a service, or with the word `host` for its first."""
    return f"mlmanifest.{word}.of.{name}.end"
