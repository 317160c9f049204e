"""The string formats that the schemas name."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from mlmanifest.diagnostics import Code
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.shape import Reader
from mlmanifest.kube import images, names, schedules, tpus
from mlmanifest.kube.quantity import amount, bound_in, quantity_problem

DURATION_FORM = r"([0-9]{1,9}(\.[0-9]{1,9})?[dhms])+|[0-9]{1,9}"
PROCESSES_FORM = "auto|cpu|gpu|[1-9][0-9]{0,3}"
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}


@dataclass(frozen=True)
class TextFormat:
    accepts: Callable[[str], object]
    name: str
    fix: str
    fault: Callable[[str], str | None] | None = None

    def findings(self, text: str) -> list[Finding]:
        if self.accepts(text):
            return []
        cause = f": {self.fault(text)}" if self.fault else ""
        return [Finding((), f"'{text[:80]}' is not a valid {self.name}{cause}", self.fix)]

    def __call__(self, text: str, field: str) -> str | Finding:
        return next((found._replace(code=Code.BAD_VALUE) for found in self.findings(text)), text)


def _quantity(text: str, field: str) -> str | Finding:
    if problem := quantity_problem(text, field):
        return Finding((), f"{field}: {problem[0]}", problem[1], Code.BAD_QUANTITY)
    if amount(text).nanos < 0:
        return Finding((), f"{field} is negative", "use 0 or more", Code.BAD_QUANTITY)
    return str(amount(text))


def _bound(text: str, field: str) -> str | Finding:
    if bound := bound_in(text):
        return bound
    cause, fix = quantity_problem(text, field) or ("", "")
    return Finding((), f"{field}: {cause}", fix, Code.BAD_QUANTITY)


def _quota(text: str, field: str) -> str | Finding:
    is_negative = text.startswith("-") and amount(text).nanos
    return (
        Finding((), f"{field} is negative", "use 0 or more", Code.BAD_QUANTITY) if is_negative else _bound(text, field)
    )


def seconds(duration: str) -> int:
    """Return the length in seconds of a duration such as `1d12h`, or 0 if the text is not a duration."""
    if not re.fullmatch(DURATION_FORM, duration):
        return 0
    return round(sum(float(n) * _SECONDS[unit] for n, unit in re.findall(r"([\d.]+)(\w?)", duration)))


def is_extended_resource(name: str) -> bool:
    is_native = "/" not in name or "kubernetes.io/" in name
    return not is_native and not name.startswith("requests.") and names.is_qualified_name(f"requests.{name}")


def _is_controller(name: str) -> bool:
    domain, _, path = name.partition("/")
    return names.is_subdomain(domain) and bool(re.fullmatch("[-A-Za-z0-9/._~%!$&'()*+,;=:]+", path))


DNS_LABEL = TextFormat(names.is_dns_label, "DNS label", "use at most 63 lower-case letters, digits and inner hyphens")
SUBDOMAIN = TextFormat(names.is_subdomain, "object name", "use lower-case letters, digits, and inner hyphens or dots")
LABEL_KEY = TextFormat(
    names.is_qualified_name,
    "label or annotation key",
    "use at most 63 letters, digits and inner - _ . after an optional prefix such as example.com/",
)
LABEL_VALUE = TextFormat(names.is_label_value, "label value", "use at most 63 letters, digits and inner - _ .")
PROCESSES = TextFormat(re.compile(PROCESSES_FORM).fullmatch, "process count", "use a number, auto, cpu or gpu")
SERVICE_NAME = TextFormat(
    names.is_service_name, "name", "use at most 63 lower-case letters, digits and inner hyphens, starting with a letter"
)
CONTROLLER = TextFormat(_is_controller, "name of a controller", "write it as example.com/name")
CRON = TextFormat(
    lambda text: schedules.fault_of(text) is None,
    "schedule",
    "write minute, hour, day, month and weekday (0 to 6), as in '30 2 * * 1-5', or '@daily'; a time zone is set apart",
    schedules.fault_of,
)
TIME_ZONE = TextFormat(schedules.is_time_zone, "time zone", "write it as Europe/Paris or Etc/UTC")
FORMATS: dict[str, Reader] = {
    "quantity": _quantity,
    "quota": _quota,
    "signed-quota": _bound,
    "currency": TextFormat(lambda text: re.fullmatch(r"[^\W\d_]{1,12}|[$€£¥₹₩]", text), "currency", "write it as USD"),
    "label-key": LABEL_KEY,
    "label-value": LABEL_VALUE,
    "dns-label": DNS_LABEL,
    "subdomain": SUBDOMAIN,
    "storage-class": replace(SUBDOMAIN, accepts=lambda name: not name or names.is_subdomain(name)),
    "duration": TextFormat(lambda text: 0 < seconds(text) < 2**31, "duration", "write it as 90m, 12h or 1d12h"),
    "cron": CRON,
    "time-zone": TIME_ZONE,
    "processes": PROCESSES,
    "slice": TextFormat(tpus.chips_of, "TPU topology", "write it as 4x4 or 2x2x4"),
    "registry": TextFormat(
        images.is_registry, "registry", "write a host and any folders, as in nvcr.io/nvidia/ or docker.io/library/"
    ),
    "extended-resource": TextFormat(is_extended_resource, "device resource", "write it as vendor.com/gpu"),
}
