"""Where the turns so far put the ceiling."""

from dataclasses import dataclass

from mcs_locust.capacity.assessment import BreachCause


@dataclass(frozen=True)
class Estimate:
    cause: BreachCause
    per_min: float
    upper: float
    """The ceiling is very unlikely to lie above this."""
    uncertainty: float = 0.0
    """The share by which chance alone typically moves `per_min`. That of a quota is too small to matter."""
    checked: bool = True
    """Turns went wrong at a load just above it. Without that, reply times may stay flat for longer."""
    refills_quickly: bool = False
    """A quota was seen to refill within seconds, so it is not one that counts the turns of a minute."""
