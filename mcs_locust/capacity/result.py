"""What a capacity search has found, as it is kept in `run.json`."""

from msgspec import Struct


class RateTrial(Struct, kw_only=True):
    """The result of one trial."""

    rate_per_min: float
    started_at: float
    seconds: float
    turns: int
    failed: int
    dropped: int
    p95_ms: float | None
    passed: bool
    reason: str


class Capacity(Struct, kw_only=True):
    per_min: float | None
    """The highest rate that the trials support, or None.

    It is the rate of a trial that passed a full step. If the search did not find the agent's limit, it is
    less than that trial's rate, because a quota's stored burst may have carried a part of the trial.
    It is also less if the reply times of all trials together suggest that the step passed by luck.
    """
    limit: str
    """`agent`, `above_range`, `unproven`, `below_range`, `generator` (our pool or CPU) or `unfinished`.

    `unproven` means that the high end passed, but in steps that are too short to meet a one-minute quota.
    """
    trials: list[RateTrial] = []
    upper_per_min: float | None = None
    """The ceiling lies between `per_min` and this. None if the search met no limit."""
    set_by: str = ""
    """What set the ceiling: `quota`, `latency`, `failures`, or `notices` that are only suspected."""
