"""Kubernetes quantities, exact and in the form the API server prints."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

ONE = 10**9
"""The nanos of one whole unit."""
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_SUFFIX_OF = {exponent: suffix for suffix, exponent in _DECIMAL.items()}
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
QUANTITY_FORM = re.compile(r"([+-]?)(?=\.?\d)(\d{0,30})(?:\.(\d{0,30}))?([KMGTPE]i|[eE][+-]?\d\d?|[numkMGTPE]?)", re.A)


class Quantity(NamedTuple):
    nanos: int
    style: Literal["decimal", "binary", "exponent"] = "decimal"

    @property
    def is_whole(self) -> bool:
        return self.nanos % ONE == 0

    @property
    def ceiling(self) -> int:
        return -(-self.nanos // ONE)

    def times(self, factor: "Quantity") -> "Quantity":
        return Quantity(self.nanos * factor.nanos // ONE, self.style)

    def __str__(self) -> str:
        return _canonical(self)


@lru_cache(maxsize=4096)
def parse_quantity(text: str) -> Quantity | None:
    match = QUANTITY_FORM.fullmatch(text)
    if not match:
        return None
    sign, whole, fraction, suffix = match.groups("")
    digits, exponent = int(whole + fraction), 9 - len(fraction)
    style: Literal["decimal", "binary", "exponent"]
    if suffix in _DECIMAL:
        style, exponent = "decimal", exponent + _DECIMAL[suffix]
    elif suffix in _BINARY:
        style, digits = "binary", digits * 1024 ** _BINARY.index(suffix)
    else:
        style, exponent = "exponent", exponent + int(suffix[1:])
    nanos = digits * 10**exponent if exponent >= 0 else -(-digits // 10**-exponent)
    return Quantity(-nanos if sign == "-" else nanos, style) if nanos < 2**63 * ONE else None


def bound_in(text: str) -> str | None:
    """Return a quota's quantity, or None if it is none. Kubernetes caps one that is too large to count."""
    return text if parse_quantity(text) else str(2**63 - 1) if QUANTITY_FORM.fullmatch(text) else None


def amount(text: str | None) -> Quantity:
    """Return the value of a quantity that has been checked already, or zero if there is none."""
    return (parse_quantity(text) if text else None) or Quantity(0)


@lru_cache(maxsize=4096)
def _canonical(quantity: Quantity) -> str:
    if quantity.nanos == 0:
        return "0"
    if quantity.style == "binary" and quantity.is_whole and abs(quantity.ceiling) >= 1024:
        number, power = quantity.ceiling, 0
        while number % 1024 == 0:
            number, power = number // 1024, power + 1
        return f"{number}{_BINARY[power]}"
    number, exponent = quantity.nanos, -9
    while number % 1000 == 0:
        number, exponent = number // 1000, exponent + 3
    if quantity.style == "exponent" and exponent:
        return f"{number}e{exponent}"
    return f"{number}{_SUFFIX_OF[exponent]}"


@lru_cache(maxsize=4096)
def quantity_problem(text: str, resource: str) -> tuple[str, str] | None:
    """Return why `text` cannot be an amount of `resource` and how to fix it, or None if it can be one."""
    quantity = parse_quantity(text)
    in_bytes = bool(re.search("(?i)memory|storage|size|shm|hugepages", resource))
    if quantity is None:
        fix = "write a number with a unit, such as 512Mi or 4Gi" if in_bytes else "write a number, such as 2"
        if match := re.fullmatch(r"(?i)([\d.]+) ?([kmgt])i?[bo]?", text):
            number, unit = match[1], match[2].upper()
            if in_bytes:
                fix = f"write {number}{unit}i (powers of 1024) or {number}{unit.replace('K', 'k')} (of 1000)"
            elif unit == "M":
                fix = f"write {number}m for thousandths of a core"
        return f"'{text}' is not a Kubernetes quantity", fix
    if in_bytes and text.endswith("m") and 0 < quantity.ceiling < 2**20:
        return f"'{text}' means thousandths of a byte", f"write {text[:-1]}Mi or {text[:-1]}M"
    if resource == "cpu" and quantity.ceiling >= 10**6:
        return f"'{text}' means {quantity.ceiling:,} cores", "write cores (2) or thousandths of a core (500m)"
    return None
