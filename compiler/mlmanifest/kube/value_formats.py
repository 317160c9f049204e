"""The string formats that the schemas name."""

import re
from collections.abc import Callable
from typing import NamedTuple

from mlmanifest.kube import names

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}


class Format(NamedTuple):
    accepts: Callable[[str], object]
    name: str
    fix: str


def seconds(duration: str) -> int:
    """The length of a duration such as `1d12h`; 0 if it is not one."""
    if not re.fullmatch(r"([0-9]{1,9}(\.[0-9]{1,9})?[dhms])+|[0-9]{1,9}", duration):
        return 0
    return round(sum(float(n) * _SECONDS[unit] for n, unit in re.findall(r"([\d.]+)(\w?)", duration)))


def is_extended_resource(name: str) -> bool:
    is_native = "/" not in name or "kubernetes.io/" in name
    return not is_native and not name.startswith("requests.") and names.is_qualified_name(f"requests.{name}")


DNS_LABEL = Format(names.is_dns_label, "DNS label", "use at most 63 lower-case letters, digits and inner hyphens")
SUBDOMAIN = Format(names.is_subdomain, "object name", "use lower-case letters, digits, and inner hyphens or dots")
LABEL_KEY = Format(
    names.is_qualified_name,
    "label or annotation key",
    "use at most 63 letters, digits and inner - _ . after an optional prefix such as example.com/",
)
LABEL_VALUE = Format(names.is_label_value, "label value", "use at most 63 letters, digits and inner - _ .")
FORMATS = {
    "dns-label": DNS_LABEL,
    "subdomain": SUBDOMAIN,
    "storage-class": SUBDOMAIN._replace(accepts=lambda name: not name or names.is_subdomain(name)),
    "duration": Format(lambda text: 0 < seconds(text) < 2**31, "duration", "write it as 90m, 12h or 1d12h"),
    "processes": Format(
        re.compile("auto|cpu|gpu|[1-9][0-9]{0,3}").fullmatch, "process count", "use a number, auto, cpu or gpu"
    ),
    "extended-resource": Format(is_extended_resource, "device resource", "write it as vendor.com/gpu"),
}
