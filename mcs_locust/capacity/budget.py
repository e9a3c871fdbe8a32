"""What a search may spend: a share of the turns that a plain staircase would need for the same agent."""

import math
from collections.abc import Sequence

from mcs_locust.capacity.assessment import Assessment

_RISE = 1.1
_MOST_OF_STAIRCASE = 0.75
_FROM_LOW_END = 1.5
"""Under this multiple of the low end a staircase is too short to beat, so the budget shrinks no further."""


class Budget:
    """Its unit is a step of `hold` seconds at one turn a minute, so a step costs as much as its rate."""

    def __init__(self, tried: Sequence[Assessment], low: float, hold: float) -> None:
        self._low = low
        self._spent = (
            sum(max(60 * each.trial.offered, each.rate * each.trial.seconds) for each in tried) / hold
        )

    def staircase(self, ceiling: float) -> float:
        """The cost of steps that rise by 10% from the low end, up to the first one above this ceiling."""
        steps = math.floor(math.log(max(_FROM_LOW_END, ceiling / self._low), _RISE)) + 2
        return self._low * (_RISE**steps - 1) / (_RISE - 1)

    def left(self, lowest_ceiling: float) -> float:
        """What may still be spent. A higher ceiling only makes the staircase dearer, so this is safe."""
        return _MOST_OF_STAIRCASE * self.staircase(lowest_ceiling) - self._spent
