"""Backs each claim with a folder.

With no class, it belongs to root and ignores fsGroup, as on NFS. The class `open` lets anyone write, and the class
`local` honours fsGroup. The class `absent` gets no volume.
"""

import json
import os
import subprocess

FIELDS = "jsonpath={.metadata.namespace} {.metadata.name} {.metadata.uid} {.spec}{'\\n'}"
ANY_NODE = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}]}

watch = subprocess.Popen(["kubectl", "get", "pvc", "-A", "-w", "-o", FIELDS], stdout=subprocess.PIPE, text=True)
for line in watch.stdout:
    namespace, name, uid, text = line.split(" ", 3)
    claim, path = json.loads(text), f"{os.environ['S']}/pv/{namespace}.{name}.{uid[:8]}"
    if os.path.exists(path) or claim.get("storageClassName") == "absent":
        continue
    kind = claim.get("storageClassName", "")
    os.mkdir(path)
    os.chmod(path, 0o777 if kind == "open" else 0o755)
    local = {"local": {"path": path}, "nodeAffinity": {"required": ANY_NODE}}
    spec = {
        "capacity": claim["resources"]["requests"],
        "accessModes": claim["accessModes"],
        "storageClassName": kind,
        "claimRef": {"namespace": namespace, "name": name, "uid": uid},
        **(local if kind == "local" else {"hostPath": {"path": path}}),
    }
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": f"pv-{uid}"}, "spec": spec}
    subprocess.run(["kubectl", "create", "-f", "-"], input=json.dumps(volume), text=True, check=False)
