"""Fixes that have other words for a file which its team applies as it is. kubectl refuses our options."""


class Advice(str):
    """A fix that counts on a render. `by_hand` says how to reach the same in a Kubernetes object's own fields."""

    by_hand: str


def advice(fix: str, *, by_hand: str) -> str:
    """Return `fix` as a text that a report for hand edits replaces with `by_hand`."""
    made = Advice(fix)
    made.by_hand = by_hand
    return made
