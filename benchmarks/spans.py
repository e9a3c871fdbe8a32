"""How often the report names the one part of an agent that is slow or failing.

python -m benchmarks.spans [--agents 50] [--first-seed 0] [--step-ends 0.06]

Each seed makes an agent with several topics and parts, and hides one fault in one part. The simulator plays
a rising load on a simulated clock. Its events go through the product's event reader, and its export through
`report --transcripts`. All knowledge sources share one name in the events, so those are scored by kind.
"""

import argparse
import json
import math
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.made_up_run import START, finish_run
from mcs_locust.results.analysis.saved_run import SavedRun
from mcs_locust.results.analysis.summarise import summarise
from mcs_locust.results.analysis.transcript_join import join_transcripts
from mcs_locust.results.store.folder import RunFolder
from mcs_locust.results.store.span_log import SpanLogUpdate
from mcs_locust.simulator.conversation_state import ConversationState
from mcs_locust.simulator.directline_stream import ServerStream
from mcs_locust.simulator.export_writer import ExportOptions, write_export
from mcs_locust.simulator.part_activities import PlanChange
from mcs_locust.simulator.profile_file import parse_profile
from mcs_locust.simulator.simulated_agent import SimulatedAgent
from mcs_locust.simulator.world import World
from mcs_locust.text.formatting import timestamp
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.plan_events import read_plan_events
from mcs_locust.turns.record import TurnRow
from mcs_locust.turns.span_rows import span_rows
from mcs_locust.turns.spans import Breakdown, SpanSource, TurnEvents
from mcs_locust.turns.tally import Tally

SECONDS, TURNS = 600, 300
RATE = "0-60/min for 10m"
FAULTS = ("slow", "slow under load", "long tail", "failing")
LEAST_SHARE = 48 / 50


@dataclass
class Agent:
    profile: dict[str, Any]
    topics: dict[str, float]
    """Each with its weight in the mix."""
    culprit: str
    fault: str
    thresholds: str


@dataclass
class PlayedTurn:
    conversation_id: str
    activity_id: str
    topic: str
    sent_at: str
    response_ms: float
    breakdown: Breakdown


def delay(median: float, tail: float) -> dict[str, float]:
    return {"median": round(median, 3), "p95": round(median * tail, 3)}


def make_agent(seed: int) -> Agent:
    """Planning and answering take as long as the healthy parts or longer, so they compete with the fault."""
    chance = Random(f"agent {seed}")
    parts: dict[str, dict[str, Any]] = {
        f"Part{number}": {
            "kind": chance.choice(["tool", "tool", "mcp", "knowledge", "agent"]),
            "delay": delay(chance.uniform(0.3, 1.5), chance.uniform(1.3, 2.2)),
        }
        for number in range(chance.randint(4, 9))
    }
    planning, answer = (delay(chance.uniform(0.8, 2.5), chance.uniform(1.3, 2)) for _ in range(2))
    rules, used = [], []
    for number in range(chance.randint(3, 6)):
        used += (names := chance.sample(sorted(parts), chance.randint(1, 3)))
        runs = [names] if chance.random() < 0.3 else names  # A list within the list runs side by side.
        steps = [{"after": delay(0.5, 2) if at else planning, "run": run} for at, run in enumerate(runs)]
        reply = [*steps, {"after": answer, "text": f"Here is the answer on topic {number}."}]
        rules.append({"when": {"text": f"Topic{number}"}, "reply": reply})
    culprit, fault = chance.choice(used), FAULTS[seed % len(FAULTS)]
    parts[culprit] |= {
        "slow": {"delay": delay(chance.uniform(4, 8), 1.6)},
        "slow under load": {"slowdown": {"factor": chance.uniform(6, 12), "from": 120, "over": 300}},
        "long tail": {"delay": delay(chance.uniform(1, 2), chance.uniform(8, 12))},
        "failing": {"fail": chance.uniform(0.1, 0.4)},
    }[fault]
    profile = {"agent": {"runtime": chance.choice(["standard", "standard", "new"])}, "rules": rules}
    return Agent(
        profile | {"parts": {name: parts[name] for name in used}},
        {rule["when"]["text"]: chance.uniform(1, 4) for rule in rules},
        culprit,
        fault,
        chance.choice(["", "p95<12s,failed<1%"]),
    )


def play(agent: Agent, seed: int) -> tuple[World, list[PlayedTurn]]:
    world = World(parse_profile(json.dumps(agent.profile).encode(), "The profile"), seed, exporting=True)
    world.id_random = Random(f"ids {seed}")
    service, played = SimulatedAgent(world), []
    topics = Random(f"users {seed}").choices(list(agent.topics), list(agent.topics.values()), k=TURNS)
    for number, topic in enumerate(topics):
        now = START + SECONDS * math.sqrt(number / TURNS)
        conversation = ConversationState(world.new_guid(), "agents_sdk", world.profile.agent.runtime == "new")
        arrival = service.arrive(conversation, {"type": "message", "text": topic}, now)
        cause, _, reply = service.accept(ServerStream(conversation), arrival, now)
        events, last_message = TurnEvents(), 0.0
        for offset, entry in reply._schedule:
            if isinstance(entry, PlanChange):
                activities = reply.writer.write_plan_change(entry, now + offset)
            else:
                activities = [reply.writer.write_step(entry, now + offset)]
            for activity in json.loads(json.dumps(activities)):
                events.add(offset, read_plan_events(activity))
                if activity["type"] == "message":
                    events.add_message(last_message := offset)
        ids, breakdown = (conversation.id, cause.activity_id), events.explain(last_message, SpanSource.LIVE)
        played.append(PlayedTurn(*ids, topic, timestamp(now), round(last_message * 1000, 1), breakdown))
    return world, played


def write_run(parent: Path, agent: Agent, played: list[PlayedTurn], *, sees_events: bool) -> Path:
    """Without events the run is one over Direct Line, where the apology for a failed step is an answer."""
    folder = RunFolder.create(str(parent))
    with SpanLogUpdate(folder.path) as spans:
        for turn in played:
            failed = sees_events and turn.breakdown.failed_step
            row = TurnRow(
                sent_at=turn.sent_at,
                script="desk",
                step=turn.topic,
                conversation_id=turn.conversation_id,
                activity_id="" if sees_events else turn.activity_id,
                utterance=turn.topic,
                outcome=Outcome.AGENT_ERROR if failed else Outcome.ANSWERED,
                response_ms=None if failed else turn.response_ms,
            )
            folder.append([row])
            if sees_events:
                spans.put(span_rows(turn.breakdown, row.conversation_id, "", row.sent_at, "desk", row.step))
    return finish_run(
        folder,
        SECONDS,
        settings={"thresholds": agent.thresholds, "rate": RATE},
        tally=Tally(paid_turns=TURNS),
    )


def judge(agent: Agent, folder: Path) -> tuple[str, str]:
    """How the report's sentence names the faulty part, and the sentence. The reason must be right too."""
    split = summarise(SavedRun(folder)).time_split
    is_knowledge = agent.profile["parts"][agent.culprit]["kind"] == "knowledge"
    is_named = ("Knowledge" if is_knowledge else agent.culprit) in split.cause
    if not is_named or (" failed in " in split.cause) != (agent.fault == "failing"):
        return "wrong", split.cause
    return "shared" if "ran beside it" in split.cause else "alone", split.cause


def score(seed: int, step_ends: float, parent: Path) -> dict[str, tuple[str, str]]:
    agent = make_agent(seed)
    world, played = play(agent, seed)
    live, later = (write_run(parent, agent, played, sees_events=each) for each in (True, False))
    with (export := later / "export.zip").open("wb") as file:
        write_export(file, world.transcripts.values(), ExportOptions("zip", step_ends))
    join_transcripts([later], [export])
    return {"live events": judge(agent, live), "transcripts": judge(agent, later)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--agents", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--step-ends", type=float, default=0.06, help="The share that transcripts keep.")
    args, named = parser.parse_args(), defaultdict(Counter)
    for seed in range(args.first_seed, args.first_seed + args.agents):
        with tempfile.TemporaryDirectory() as parent:
            for source, (naming, sentence) in score(seed, args.step_ends, Path(parent)).items():
                named[source][naming] += 1
                if naming == "wrong":
                    agent = make_agent(seed)
                    print(f"Seed {seed} ({agent.culprit} is {agent.fault}), from {source}: {sentence}")
    for source, count in named.items():
        print(
            f"From {source}, the report named the part alone in {count['alone']} of {args.agents} agents, "
            f"with a step that ran beside it in {count['shared']}, and was wrong in {count['wrong']}."
        )
    return 0 if named["live events"]["alone"] >= LEAST_SHARE * args.agents else 1


if __name__ == "__main__":
    sys.exit(main())
