"""The conversation of `mcs-locust check`, printed as it happens."""

from collections.abc import Mapping, Sequence
from contextlib import closing

from mcs_locust.channels.agent import Agent
from mcs_locust.channels.chat import Chat
from mcs_locust.channels.endpoint import ROUTES, choose_endpoint, find_region
from mcs_locust.channels.preflight import Preflight
from mcs_locust.cli._waterfall import waterfall
from mcs_locust.errors import ExitCode, SetupError
from mcs_locust.run.simulation import configured
from mcs_locust.scripts.loader import load_scripts
from mcs_locust.scripts.script import Say, Script, ScriptSet, Step, literal
from mcs_locust.text.console import for_terminal
from mcs_locust.text.printable import printable
from mcs_locust.transport.calls import Net
from mcs_locust.turns.activity import Activity
from mcs_locust.turns.failure import CallName, ChannelError
from mcs_locust.turns.machine import TurnMachine
from mcs_locust.turns.record import Turn

_LONGEST_LINE, _LABEL_WIDTH = 300, 18


def check(given: Mapping[str, str], messages: Sequence[str]) -> ExitCode:
    with (
        configured(given) as (settings, credentials, host),
        closing(Net(settings.request_timeout, _show_call)) as net,
    ):
        endpoint = choose_endpoint(host, settings, credentials.directline_secret)
        scripts = load_scripts(settings.script) if settings.script and not messages else ScriptSet()
        _show("agent", endpoint.shown)
        find_region(endpoint, net)
        title = ROUTES[endpoint.route].title
        _show("route", f"{endpoint.route} on {endpoint.directline}" if endpoint.directline else title)
        script, variables = _conversation(scripts, messages)
        speaker = _PrintingPreflight(Agent(endpoint, settings, credentials, net))
        chat = Chat(speaker, script.name, script.context, variables)
        diagnosis = speaker.hold(chat, script.steps)
    agent = "The simulated agent" if net.simulated else "The agent"
    if diagnosis and diagnosis.is_setup_fault:
        raise SetupError(f"{agent} cannot be tested yet. {diagnosis.text}")
    _print(f"{agent} failed. {diagnosis.text}" if diagnosis else f"{agent} is ready for a load test.")
    return ExitCode.FAIL if diagnosis else ExitCode.PASS


def _conversation(scripts: ScriptSet, messages: Sequence[str]) -> tuple[Script, dict[str, str]]:
    if not scripts.scripts:
        steps = tuple(Step(Say((literal(message),))) for message in messages or ["Hello"])
        return Script("check", steps), {}
    script = scripts.scripts[0]
    table = scripts.tables[script.data] if script.data else None
    return script, dict(zip(table.columns, table.rows[0], strict=True)) if table else {}


class _PrintingPreflight(Preflight):
    def began(self, turn: TurnMachine, script: str, step: str, utterance: str) -> None:
        super().began(turn, script, step, utterance)
        _show("you", utterance)

    def on_activities(self, activities: list[Activity]) -> None:
        for activity in activities:
            if not activity.from_agent or activity.type == "typing":
                continue
            parts = [activity.text or activity.name or activity.type]
            parts += [f"[{suggestion.title}]" for suggestion in activity.suggestions]
            parts += ["[card]"] * len(activity.cards)
            if card := activity.sign_in:
                kind = "consent" if card.consent else "connection" if card.connection else "sign-in"
                parts.append(f"[{kind} card {card.resource}".rstrip() + "]")
            when = f"+{activity.stamp.client - self.turn.sent_at:.2f} s  " if self.turn else ""
            _show("agent" if activity.is_message else "event", when + " ".join(parts))

    def finished(self, record: Turn | None) -> None:
        super().finished(record)
        if record and record.response_ms is not None:
            gap = f", longest gap {record.max_gap_ms:,.0f} ms" if record.messages > 1 else ""
            _show(record.outcome, f"in {record.response_ms:,.0f} ms{gap}, ended by {record.ended_by}")
        elif record:
            _show(record.outcome, record.error_code + f" (wanted {record.expected})" * bool(record.expected))
        if record and self.turn:
            for line in waterfall(self.turn.breakdown.spans):
                _print(" " * _LABEL_WIDTH + line)


def _show_call(name: str, seconds: float | None, error: ChannelError | None) -> None:
    if error:
        _show(name, error.code)
    elif seconds is not None and name != CallName.GET_ACTIVITIES:
        _show(name, f"{seconds * 1000:,.0f} ms")


def _show(label: str, text: str) -> None:
    line = " ".join(text[: _LONGEST_LINE * 10].split())
    _print(f"{label:>{_LABEL_WIDTH}}  {line[:_LONGEST_LINE]}{'...' * (len(line) > _LONGEST_LINE)}")


def _print(line: str) -> None:
    print(for_terminal(printable(line)), flush=True)
