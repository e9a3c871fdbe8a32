"""Calls to the agent. Each has a name and a time limit, and fails with a `ChannelError`."""

import errno
import re
import socket
import ssl
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import gevent
from geventhttpclient import HTTPParseError, ProxyError

from mcs_locust.patches.geventhttpclient_connections import send_and_await_answer
from mcs_locust.transport.batches import Batches
from mcs_locust.transport.clock import StallWatch, now
from mcs_locust.transport.connections import NETWORK_ERRORS, Origin, Response, Unreadable, decode, split_url
from mcs_locust.transport.poll_slots import PollSlots
from mcs_locust.turns.failure import CallName, ChannelError, Code, TurnFailure
from mcs_locust.turns.outcome import Outcome
from mcs_locust.turns.raw_fields import mapping_of, text_of
from mcs_locust.turns.timing import MAX_USABLE_DELAY

OnSend = Callable[[], None] | None
"""Called just before the bytes of a request leave, which is after any connecting."""
Report = Callable[[str, float | None, ChannelError | None], None]
"""Called after each call with its name, its seconds and its error. A failed or stalled call has no time."""

_MAX_RETRY_AFTER = 60.0
_SENDS = (CallName.SEND_ACTIVITY, CallName.SEND_EVENT, CallName.SIGN_IN)
_SERVICE_CODE = re.compile(r"[A-Za-z][A-Za-z._]{0,63}")
_OUR_ERRNOS = {
    errno.EMFILE: Code.TOO_MANY_OPEN_FILES,
    errno.ENFILE: Code.TOO_MANY_OPEN_FILES,
    getattr(errno, "WSAEMFILE", errno.EMFILE): Code.TOO_MANY_OPEN_FILES,
    errno.ENOBUFS: Code.OUT_OF_MEMORY,
    errno.ENOMEM: Code.OUT_OF_MEMORY,
    errno.EADDRNOTAVAIL: Code.OUT_OF_LOCAL_PORTS,
}
_CODES: dict[type[BaseException], Code] = {  # A subclass must stand before its base.
    ProxyError: Code.PROXY_REFUSED,
    ssl.SSLCertVerificationError: Code.CERTIFICATE_NOT_TRUSTED,
    ssl.SSLEOFError: Code.CONNECTION_LOST,
    ssl.SSLError: Code.TLS_FAILED,
    socket.gaierror: Code.HOST_NOT_FOUND,
    TimeoutError: Code.TIMED_OUT,
    ConnectionRefusedError: Code.CONNECTION_REFUSED,
    ConnectionError: Code.CONNECTION_LOST,
    HTTPParseError: Code.NOT_HTTP,
    OSError: Code.NETWORK_ERROR,
}


class Net:
    """The network as all users of one process share it."""

    def __init__(self, timeout: float, report: Report) -> None:
        self.timeout, self.report = timeout, report
        self.watch, self.batches = StallWatch(), Batches()
        self.poll_slots = PollSlots(timeout)
        self.simulated = False
        """True once a response has come from the simulator."""
        self.server_sends_pongs = False
        """True once any WebSocket has got a pong. From then on, a missing pong means a dead socket."""
        self.on_response: Callable[[CallName, Response], None] = lambda *_: None
        """Called in the caller's greenlet as soon as a response's headers have come."""
        self._origins: dict[str, Origin] = {}

    def locate(self, url: str) -> tuple[Origin, str]:
        """The connections to the host of `url`, and its path with the query."""
        name, target = split_url(url)
        return self._origins.get(name) or self._origins.setdefault(name, Origin(name)), target

    def close(self) -> None:
        self.watch.close()
        for origin in self._origins.values():
            origin.close()


class Call:
    """One attempt, in a `with` block. If the network fails inside the block, the turn gets `outcome`."""

    def __init__(
        self, net: Net, name: CallName, outcome: Outcome = Outcome.CONNECT_FAILED, timeout: float = 0.0
    ) -> None:
        self._net, self._name, self._outcome = net, name, outcome
        self._timer = gevent.Timeout(timeout or net.timeout)

    def __enter__(self) -> "Call":
        self._began, self._stalled = now(), self._net.watch.stalled_so_far()
        self._timer.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._timer.close()
        stalled = self._net.watch.stalled_so_far() - self._stalled
        error = TimeoutError() if error is self._timer else error
        if isinstance(error, NETWORK_ERRORS):
            error = ChannelError(network_failure(error, self._outcome, stalled=stalled > MAX_USABLE_DELAY))
        if error is None:
            self._net.report(str(self._name), None if stalled else now() - self._began, None)
        elif isinstance(error, ChannelError):
            self._net.report(str(self._name), None, error)
            raise ChannelError(error.failure._replace(call=self._name)) from None

    def open(self, method: str, url: str, token: str, body: object, on_send: OnSend, accept: str) -> Response:
        """Send the request and read the headers of a 2xx response. The caller closes the response."""
        origin, target = self._net.locate(url)
        request = origin.request(method, target, token, body, accept)
        response = origin.take()
        try:
            try:
                self._exchange(response, request, on_send)
            except (ConnectionError, ssl.SSLEOFError):
                # A server may close an idle connection just as we use it. Only what never reaches the
                # agent is repeated, because the server may also have taken the request first.
                if not response.may_be_stale or on_send or self._name in _SENDS:
                    raise
                response.close()
                response = origin.take(fresh=True)
                self._exchange(response, request, None)
        except BaseException:
            response.close()
            raise
        return response

    def json(
        self, method: str, url: str, token: str = "", body: object = None, on_send: OnSend = None
    ) -> dict[str, Any]:
        return self.open(method, url, token, body, on_send, "application/json").json()

    def _exchange(self, response: Response, request: bytes, on_send: OnSend) -> None:
        if on_send:
            on_send()
        send_and_await_answer(response.reader.sock, request)
        response.read_headers()
        self._net.on_response(self._name, response)
        if not self._net.simulated and "x-mcs-simulator" in response:
            self._net.simulated = True
        if (status := response.status_code) >= 300:
            outcome = Outcome.THROTTLED if status == 429 else self._outcome
            wait, date = response.header("retry-after"), response.header("date")
            raise http_error(outcome, status, wait, response.error_body(), date)


def http_error(outcome: Outcome, status: int, retry_after: str, body: bytes, date: str = "") -> ChannelError:
    """Keeps only the error code of the body. The rest could hold a token, and differs from call to call."""
    try:
        answer = decode(body)
    except Unreadable:
        answer = {}
    code = text_of((mapping_of(answer.get("error")) or answer).get("code"))
    code = code if _SERVICE_CODE.fullmatch(code) else ""
    wait = min(seconds_to_wait(retry_after, date), _MAX_RETRY_AFTER)
    return ChannelError(TurnFailure(outcome, status=status, service_code=code, retry_after=wait))


def seconds_to_wait(retry_after: str, date: str) -> float:
    """Reads Retry-After. If it is a date, it counts from the response's own, since our clock may differ."""
    if retry_after.isascii() and retry_after.isdigit():
        return float(retry_after)
    until = _http_date(retry_after)
    return max(0.0, (until - (_http_date(date) or datetime.now(UTC))).total_seconds()) if until else 0.0


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def network_failure(error: BaseException, outcome: Outcome, *, stalled: bool = False) -> TurnFailure:
    """Drops the library's message, which can quote a URL or a header and differs from call to call."""
    if isinstance(error, OSError) and not isinstance(error, ssl.SSLError) and error.errno in _OUR_ERRNOS:
        return TurnFailure(Outcome.GENERATOR_ERROR, _OUR_ERRNOS[error.errno])
    if stalled:
        return TurnFailure(Outcome.GENERATOR_ERROR, Code.PROCESS_STALLED)
    if isinstance(error, Unreadable):
        return TurnFailure(outcome, error.args[0])
    codes = (code for kind, code in _CODES.items() if isinstance(error, kind))
    return TurnFailure(outcome, next(codes, Code.BROKEN))
