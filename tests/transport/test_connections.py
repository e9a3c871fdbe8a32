"""Whatever bytes or address a peer gives, the result is a clean one or one of our own errors."""

import contextlib
import json
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from mcs_locust.transport.calls import http_error
from mcs_locust.transport.connections import NETWORK_ERRORS, Origin, Response, Unreadable, decode, split_url
from mcs_locust.turns.outcome import Outcome

fuzzed = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
_HTTP_PARTS = [
    *(b"HTTP/1.1 200 X\r\n", b"HTTP/1.1 429 X\r\n", b"HTTP/1.1 100 X\r\n\r\n", b"HTTP/1.0 101 \xff\r\n"),
    *(b"Content-Length: 2\r\n", b"Transfer-Encoding: chunked\r\n", b"Upgrade: x\r\nConnection: upgrade\r\n"),
    *(
        b"Retry-After: \xb2\r\n",
        b"Retry-After: 999999\r\n",
        b"A: \xff\r\n",
        b"\r\n",
        b"{}",
        b"2\r\n{}\r\n0\r\n\r\n",
    ),
]


@fuzzed
@given(
    st.lists(st.sampled_from(_HTTP_PARTS) | st.binary(min_size=1, max_size=3), max_size=6), st.integers(0, 3)
)
def test_any_response_is_read_or_is_a_network_error(parts, first):
    pieces, returned = iter([_HTTP_PARTS[first], *parts]), []
    origin = SimpleNamespace(give_back=lambda sock, reusable: returned.append(reusable))
    response = Response(origin, SimpleNamespace(recv=lambda size: next(pieces, b"")))
    with contextlib.suppress(*NETWORK_ERRORS):
        response.read_headers()
        error = http_error(Outcome.SEND_FAILED, 500, response.header("retry-after"), response.error_body())
        assert 0 <= error.failure.retry_after <= 60
    response.close()
    response.close()
    assert returned in ([False], [response.message_complete])


@fuzzed
@given(
    st.sampled_from(["http://", "WSS://", "http\u017f://"]), st.text("a1.:[]%/?@ \0\n\u2100ü-", max_size=9)
)
@example("http://", "[x/")
@example("http://", "a\0")
@example("http://", "a..a")
def test_any_address_is_refused_or_makes_a_clean_request(scheme, rest):
    try:
        origin, target = split_url(scheme + rest)
    except Unreadable:
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mcs_locust.transport.connections.proxy_for", lambda url: None)
        request = Origin(origin).request("GET", target, "", None, "*/*")
    lines = request.decode("ascii").split("\r\n")
    assert len(lines) == 7
    assert all(line.isprintable() for line in lines)


@pytest.mark.parametrize(
    ("data", "value"),
    [(b'{"a": "\\ud83d"}', "\ud83d"), (b'\xef\xbb\xbf{"a": 1}', 1), (b'{"a": 1e999}', float("inf"))],
)
def test_json_that_only_a_lenient_reader_takes_is_read(data, value):
    assert decode(data) == {"a": value}


class Text(str):
    pass


@pytest.mark.parametrize("text", ["Grüße 日本", "\ud83d", Text("a subclass")], ids=ascii)
def test_a_body_is_sent_whole_with_its_length_in_bytes(text):
    request = Origin("http://127.0.0.1").request("POST", "/", "", {"text": text}, "*/*")
    head, _, body = request.partition(b"\r\n\r\n")
    assert head.endswith(b"Content-Length: %d" % len(body))
    assert json.loads(body) == {"text": text}
