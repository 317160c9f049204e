"""The kinds that need no rules but the API server's. Code that is about one of them may ask for it by its constant."""

from mlmanifest.kube.kind import Kind


class PlainKind(Kind):
    def __init__(self, name: str, api_version: str, *, comes_first: bool = False) -> None:
        self.name, self.api_version, self.comes_first = name, api_version, comes_first


class _Rights(PlainKind):
    schema_file = None


class _Autoscaler(PlainKind):
    sizes_others = True


class _Claim(PlainKind):
    holds_data = True


RIGHTS = tuple(_Rights(name, "rbac.authorization.k8s.io/v1", comes_first=True) for name in ("Role", "RoleBinding"))
AUTOSCALER = _Autoscaler("HorizontalPodAutoscaler", "autoscaling/v2")
CONFIG_MAP = PlainKind("ConfigMap", "v1", comes_first=True)
CLAIM = _Claim("PersistentVolumeClaim", "v1")
SERVICE = PlainKind("Service", "v1")
KINDS = (*RIGHTS, AUTOSCALER, CONFIG_MAP, CLAIM, SERVICE)
