"""What the tests' stock specs run: it prints its address and its variables."""

import json
import os
import socket

print(json.dumps({"host": ".".join(socket.getfqdn().split(".")[:2]), "env": dict(os.environ)}))
