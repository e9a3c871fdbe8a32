"""How finely the search tells rates apart."""

CLOSE = 1.095
"""A confirmed rate ends the search if the ceiling is at most this multiple of it."""
NOTCH = 1.04
"""A rate that is tried under one that went wrong is lower by at least this factor."""


def rounded(rate: float) -> float:
    return float(f"{rate:.3g}")
