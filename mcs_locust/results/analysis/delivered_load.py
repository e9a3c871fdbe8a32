"""Whether the run sent the load that was planned."""

import math
from collections.abc import Iterator

from mcs_locust.config.measurement import LEAST_DELIVERED, TOLERATED
from mcs_locust.results.analysis.saved_run import SavedRun
from mcs_locust.results.analysis.summary import Check
from mcs_locust.results.store.facts import Delivery, Ending
from mcs_locust.text.formatting import counted, percent

_MORE_USERS = "Raise the number of users (-u)."
_ADVICE = {
    Ending.MAX_TURNS: "Raise the cap on paid turns (--mcs-max-turns), or plan a smaller load.",
    Ending.DATA_USED_UP: "Add rows to the data file, or plan a smaller load.",
    Ending.CERTAIN_FAILURE: "Run the test again only when the agent or its limits have changed.",
    Ending.TIME_LIMIT: "Look in the log for users that stopped early or had no row of data.",
}


def delivery_of(run: SavedRun) -> Delivery | None:
    """The first release kept no such record and no run id. For its runs, a rate says what was planned."""
    facts, rate = run.facts, run.settings.rate
    if facts.delivery or facts.run_id or not rate or not facts.complete:
        return facts.delivery
    cut_off = facts.ending is not Ending.TIME_LIMIT and math.isfinite(rate.seconds)
    planned = math.floor(rate.turns_within(rate.seconds if cut_off else run.seconds))
    chance = 4 * math.sqrt(planned) if run.settings.arrivals == "poisson" else 1
    if not cut_off and run.offered >= planned - chance:
        planned = run.offered
    return Delivery("turn", planned, len(run.log.turns))


def delivery_checks(run: SavedRun) -> Iterator[Check]:
    yield from _planned_load(run)
    name = "Offered load"
    if run.dropped:
        offered = run.dropped + (run.opened if run.in_conversations else len(run.log.turns))
        share = run.dropped / offered
        text = f"{run.dropped:,} of {offered:,} offered {run.unit}s ({percent(share)}) found no free user"
        # A capacity search has already failed each rate that dropped too many turns.
        too_many = share > TOLERATED and not run.search
        yield Check(name, "doubt" if too_many else "note", f"{text} and were dropped. {_MORE_USERS}")
    elif run.search or run.settings.rate:
        yield Check(name, "ok", f"Every offered {run.unit} found a free user.")


def _planned_load(run: SavedRun) -> Iterator[Check]:
    name, delivery, ending = "Planned load", delivery_of(run), run.facts.ending
    if not delivery:
        return
    advice = _ADVICE.get(ending, "") if ending else ""
    advice = advice or "Run the test again, to its planned end."
    if delivery.shape_unfinished:
        yield Check(name, "doubt", f"The load shape did not finish, or did not reach its users. {advice}")
    elif delivery.planned:
        share = delivery.delivered / delivery.planned
        if delivery.unit == "user-second":
            text = f"The users ran for {percent(share)} of their planned time."
        else:
            planned = counted(round(delivery.planned), f"planned {delivery.unit}")
            text = f"The run sent {delivery.delivered:,.0f} of {planned} ({percent(share)})."
        if share >= LEAST_DELIVERED:
            yield Check(name, "ok", text)
        else:
            advice = _MORE_USERS if run.dropped and ending is Ending.TIME_LIMIT else advice
            yield Check(name, "doubt", f"{text} A pass takes {percent(LEAST_DELIVERED)}. {advice}")
