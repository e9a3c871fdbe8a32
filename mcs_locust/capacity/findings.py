"""Turns the trials into the record of what the search has found, with a reason for each trial."""

import math

from mcs_locust.capacity.assessment import Assessment, BreachCause
from mcs_locust.capacity.bracket import Bracket
from mcs_locust.capacity.quota_estimate import WINDOW_S
from mcs_locust.capacity.result import Capacity, RateTrial
from mcs_locust.config.figures import REFUSALS, Figures


def capacity_found(bracket: Bracket) -> Capacity:
    decision = bracket.decide()
    over = isinstance(decision, str) and bracket.tried[-1].trial.settled
    limit = str(decision) if over else "agent" if bracket.is_refining else "unfinished"
    best = bracket.best_settled
    per_min, why_less = best.rate if best else None, ""
    quota_measured = any(each.estimate for each in bracket.quotas.values())
    if best and limit != "agent" and not quota_measured:
        per_min, why_less = _without_burst(best), "a quota's stored burst may have helped"
    if per_min and per_min > bracket.most_to_claim:
        per_min, why_less = _rounded_down(bracket.most_to_claim), "reply times vary by chance"
    caveat = f"{why_less}, so it proves only {per_min:,g}/min" if why_less else ""
    cause = bracket.cause if limit not in ("above_range", "unproven") else None
    return Capacity(
        per_min=per_min,
        limit=limit,
        trials=[_row(each, bracket, caveat) for each in bracket.tried],
        upper_per_min=_rounded_up(bracket.upper) if cause else None,
        set_by=_set_by(cause, bracket) if cause else "",
    )


def _set_by(cause: BreachCause, bracket: Bracket) -> str:
    """A suspected notice counts as a refusal, but it may be an answer, so the result must say so."""
    refused = [each for each in bracket.tried if each.cause is BreachCause.REFUSED]
    lowest = min(refused, key=lambda each: (not each.clear, each.rate), default=None)
    if cause is BreachCause.REFUSED and lowest and 2 * lowest.trial.suspected > _refusals(lowest):
        return "notices"
    return cause.value


def _refusals(tried: Assessment) -> int:
    return sum(tried.figures.failures[each] for each in REFUSALS)


def _without_burst(tried: Assessment) -> float:
    """The smallest quota that could have carried this trial, if it began with a minute's turns in store."""
    periods = tried.trial.periods
    admitted = tried.rate * tried.trial.seconds / 60 - _refusals(tried)
    rate = round(60 * admitted / (periods[-1].end - periods[0].start + WINDOW_S), 6)
    return math.floor(rate) if rate >= 10 else _rounded_down(rate)


def _rounded_down(rate: float) -> float:
    scale = 1 if rate >= 100 else 10 if rate >= 10 else 100
    return math.floor(rate * scale) / scale


def _rounded_up(rate: float) -> float:
    return math.ceil(rate * 10) / 10 if rate < 100 else math.ceil(rate)


def _row(tried: Assessment, bracket: Bracket, caveat: str) -> RateTrial:
    trial = tried.trial
    known = Figures([trial.turns[key] for key, each in trial.observations.items() if not each.waiting])
    return RateTrial(
        rate_per_min=trial.rate,
        started_at=trial.periods[0].start,
        seconds=trial.seconds,
        turns=tried.figures.judged,
        failed=known.failed,
        dropped=trial.dropped,
        p95_ms=known.percentiles().p95,
        passed=tried.passed and trial.settled,
        reason="; ".join(_reasons(tried, bracket, caveat)),
    )


def _reasons(tried: Assessment, bracket: Bracket, caveat: str) -> list[str]:
    """`caveat` says why the result is less than the confirmed rate, if it is."""
    reasons = [breach.text for breach in tried.breaches]
    if suspected := tried.trial.suspected:
        reasons.append(f"{suspected:,} counted as throttled because the reply is a suspected notice")
    if not tried.trial.settled:
        return ["cut short", *reasons]
    if tried.passed:
        reasons.append("held for a full step" if bracket.is_full(tried) else "held for a short probe")
    elif not tried.clear:
        reasons.append("that could be chance" if reasons else "no turn was sent")
    if (quota := bracket.quotas.get(tried)) and quota.estimate:
        reasons.append(f"the turns that got through put the ceiling at {quota.estimate.per_min:,.0f}/min")
    if tried.passed and tried.rate > bracket.upper:
        reasons.append("another trial shows that it would not last")
    if tried is bracket.best_settled:
        reasons += [
            f"no turn tested {each.threshold.text}" for each in tried.measurements if not each.samples
        ]
        if caveat:
            reasons.append(caveat)
    return reasons
