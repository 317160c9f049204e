"""A client of yaml-language-server, which speaks to it as an editor does. Its public catalogues are switched off."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path

_SETTINGS = {
    "validate": True,
    "completion": True,
    "hover": True,
    "schemaStore": {"enable": False},
    "kubernetesCRDStore": {"enable": False},
}


class Editor:
    def __init__(self, process):
        self.process, self.ids = process, count(1)
        self.ask("initialize", processId=None, rootUri=None, capabilities={"workspace": {"configuration": True}})
        self.send(method="initialized", params={})
        self.wait(lambda message: message.get("method") == "workspace/configuration")

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def wait(self, is_wanted):
        while True:
            headers = dict(line.strip().split(b": ") for line in iter(self.process.stdout.readline, b"\r\n"))
            message = json.loads(self.process.stdout.read(int(headers[b"Content-Length"])))
            if "method" in message and "id" in message:
                sections = (message.get("params") or {}).get("items", ())
                self.send(id=message["id"], result=[_SETTINGS if it["section"] == "yaml" else {} for it in sections])
            if is_wanted(message):
                return message

    def ask(self, method, **params):
        self.send(id=(number := next(self.ids)), method=method, params=params)
        return self.wait(lambda message: message.get("id") == number and "method" not in message)["result"]

    def open(self, text, beside):
        """Open a text as a new file in the folder `beside`, and return its address."""
        uri = (Path(beside) / f"{next(self.ids)}.yaml").absolute().as_uri()
        document = {"uri": uri, "languageId": "yaml", "version": 1, "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})
        return uri

    def problems(self, text, beside="."):
        uri = self.open(text, beside)
        found = self.wait(lambda message: (message.get("params") or {}).get("uri") == uri)
        return [item["message"] for item in found["params"]["diagnostics"]]

    def completions(self, text, beside="."):
        """What is offered at the end of the text."""
        *before, last = text.split("\n")
        at = {"line": len(before), "character": len(last)}
        found = self.ask("textDocument/completion", textDocument={"uri": self.open(text, beside)}, position=at)
        return {item["label"] for item in found["items"]}


@contextmanager
def editor():
    with subprocess.Popen(
        ["yaml-language-server", "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        try:
            yield Editor(process)
        finally:
            process.kill()
