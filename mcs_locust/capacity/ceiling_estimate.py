"""Where the turns so far put the ceiling."""

from dataclasses import dataclass

from mcs_locust.capacity.assessment import BreachCause

CAUTION = 2.2
"""A result stays this many uncertainties under the estimate."""
_MOST_UNCERTAINTY = 0.08
"""Flat reply times make the error look boundless, even at a rate that passes."""


@dataclass(frozen=True)
class Estimate:
    cause: BreachCause
    per_min: float
    upper: float
    """The ceiling is very unlikely to lie above this."""
    standard_error: float = 0.0
    """The share by which chance alone typically moves `per_min`. That of a quota is too small to matter."""
    checked: bool = True
    """Turns went wrong at a load above it. Without that, reply times may stay flat for longer."""
    refills_quickly: bool = False
    """A quota was seen to refill within seconds, so it is not one that counts the turns of a minute."""

    @property
    def uncertainty(self) -> float:
        return min(self.standard_error, _MOST_UNCERTAINTY)

    @property
    def lower(self) -> float:
        """The ceiling is unlikely to lie under this."""
        return self.per_min * (1 - CAUTION * self.uncertainty)
