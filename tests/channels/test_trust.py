"""Certificates and proxies, on HTTP, WebSocket and sign-in alike, and where a secret may go."""

import contextlib
import os
import shutil
import socket
import ssl
import subprocess

import pytest
import trustme

from mcs_locust.auth.identity import Credentials
from mcs_locust.channels.agent import Agent
from mcs_locust.channels.endpoint import Endpoint, choose_endpoint
from mcs_locust.config.settings import Settings
from mcs_locust.errors import SetupError
from mcs_locust.transport import tls_and_proxy
from tests.channels.rig import Client, assert_all_answered, endings, environment, reach, shape, signing_in
from tests.channels.wire import http, serving
from tests.evaluation.scripted import scripted
from tests.support.runs import free_port, wait_until

SCOPE = "api://simulated-desk/use"


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    """`proxy(login)` starts tinyproxy, and gives its address and a function that lists its requests."""
    if not shutil.which("tinyproxy"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("tinyproxy is not installed")

    @contextlib.contextmanager
    def start(login=""):
        folder, port = tmp_path_factory.mktemp("proxy"), free_port()
        config, log = folder / "tinyproxy.conf", folder / "log.txt"
        lines = [f"Port {port}", "Listen 127.0.0.1", "LogLevel Connect", f'LogFile "{log}"']
        config.write_text("\n".join([*lines, *[f"BasicAuth {login}"] * bool(login), ""]), encoding="utf-8")

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        def requests():
            lines = log.read_text(encoding="utf-8").splitlines()
            return [line.rpartition("): ")[2].split()[0] for line in lines if "Request (file" in line]

        process = subprocess.Popen(["tinyproxy", "-d", "-c", config], stdout=subprocess.DEVNULL)
        try:
            wait_until(listening, "tinyproxy")
            yield f"127.0.0.1:{port}", requests
        finally:
            process.kill()
            process.wait()

    return start


def test_an_unknown_authority_is_refused_on_every_kind_of_connection(canned, sim):
    addresses = sim.addresses
    stream = {"conversationId": "c", "streamUrl": addresses.origin.replace("https", "wss") + "/stream"}
    canned.answers["POST /v3/directline/conversations "] = http(stream)
    with environment(REQUESTS_CA_BUNDLE="", CURL_CA_BUNDLE=""):
        with Client(canned.host) as client:
            assert endings(client.talk("Hi")) == [("connect_failed", "open_stream certificate not trusted")]
        with reach(sim, "agents_sdk") as client:
            assert client.talk("Hi")[0].error_code == "start_conversation certificate not trusted"
        with pytest.raises(SetupError, match="REQUESTS_CA_BUNDLE"), reach(sim):
            pass
        with pytest.raises(SetupError, match="No trusted TLS"), reach(sim, "agents_sdk", **signing_in(sim)):
            pass


def test_a_trusted_certificate_for_another_name_is_refused(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("elsewhere.example").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with (
        scripted(context) as server,
        environment(REQUESTS_CA_BUNDLE=str(tmp_path / "ca.pem")),
        Client(server.url, Credentials(directline_secret="secret")) as client,
    ):
        assert client.talk("Hi")[0].error_code == "generate_token certificate not trusted"
    assert not server.requests


def test_one_context_serves_http_websocket_and_sign_in(sim, monkeypatch):
    shape(sim, sign_in={"card": "question"}, direct_line={"regional": True})
    used, wrap = [], ssl.SSLContext.wrap_socket
    with monkeypatch.context() as patch:
        patch.setattr(ssl.SSLContext, "wrap_socket", lambda *a, **k: used.append(a[0]) or wrap(*a, **k))
        with reach(sim, sso_scope=SCOPE, **signing_in(sim)) as client:
            assert endings(client.talk("Hello")) == [("answered", "")]
    assert len(used) >= 4
    assert set(used) == {tls_and_proxy.tls_context()}
    assert len(tls_and_proxy.tls_context().get_ca_certs()) == 1


def test_a_websocket_resumes_the_tls_session_of_the_calls_before_it(sim):
    with reach(sim) as client, client.chat() as chat:
        chat.say("Hello")
        assert chat.driver.channel._stream._sock.session_reused


def test_a_handshake_that_times_out_leaves_no_socket(tidy):
    with (
        serving(lambda sock: list(iter(lambda: sock.recv(4096), b""))) as port,
        environment(),
        Client(
            f"https://127.0.0.1:{port}", Credentials(directline_secret="s"), request_timeout=0.2
        ) as client,
    ):
        assert client.talk("Hi")[0].error_code == "generate_token timed out"


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("REQUESTS_CA_BUNDLE", __file__, "file of PEM certificates"),
        ("REQUESTS_CA_BUNDLE", "missing.pem", "file of PEM certificates"),
        ("HTTPS_PROXY", "socks5://ann:marked@127.0.0.1:1", "http://HOST:PORT"),
        ("HTTPS_PROXY", "http://ann:marked/password@127.0.0.1:1", "percent-encoded"),
    ],
)
def test_a_wrong_variable_is_refused_before_any_turn(tidy, variable, value, advice):
    client = Client("https://127.0.0.1:1", Credentials(directline_secret="s"))
    with environment(**{variable: value}), pytest.raises(SetupError, match=advice) as raised, client:
        pass
    assert "marked" not in str(raised.value)


@pytest.mark.parametrize(("login", "prefix"), [("", ""), ("ann pass-word", "http://ann:pass%2Dword@")])
def test_http_websocket_and_sign_in_go_through_the_proxy(sim, proxy, login, prefix):
    shape(sim, sign_in={"card": "question"})
    with proxy(login) as (address, requests):
        with (
            environment(REQUESTS_CA_BUNDLE=sim.ca_file, HTTPS_PROXY=prefix + address),
            reach(sim, sso_scope=SCOPE, **signing_in(sim)) as client,
        ):
            assert requests() == ["CONNECT"] * 2, "The region lookup, and the sign-in"
            records = client.talk("Hello")
        assert requests() == ["CONNECT"] * 3, "The WebSocket"
    assert_all_answered(sim, records, 1)


def test_a_wrong_password_and_no_proxy(sim, proxy):
    with proxy("ann right") as (address, requests):
        variables = {"REQUESTS_CA_BUNDLE": sim.ca_file, "HTTPS_PROXY": f"http://ann:marked@{address}"}
        with environment(**variables, NO_PROXY="example.com,127.0.0.1"):
            for route in ("websocket", "agents_sdk"):
                with reach(sim, route, **signing_in(sim)) as client:
                    assert endings(client.talk("Hello")) == [("answered", "")]
        assert not requests()
        for client in (reach(sim), reach(sim, "agents_sdk", **signing_in(sim))):
            with environment(**variables), pytest.raises(SetupError, match="The proxy") as raised, client:
                pass
            assert "marked" not in str(raised.value)


def test_plain_http_goes_through_the_proxy_unless_it_is_for_loopback(
    plain_simulator, tidy, proxy, monkeypatch
):
    sim = plain_simulator
    shape(sim)
    with proxy("ann word") as (address, requests), environment(HTTP_PROXY=f"http://ann:word@{address}"):
        with reach(sim) as client:
            assert_all_answered(sim, client.talk("Hello"), 1)
        assert not requests()
        monkeypatch.setattr(tls_and_proxy, "is_loopback", lambda url: False)
        with reach(sim) as client:
            assert_all_answered(sim, client.talk("Hello"), 1)
        assert requests() == ["GET", "GET", "POST", "CONNECT", "POST"]


@pytest.mark.parametrize(
    "endpoint",
    [
        Endpoint("websocket", "http://agent.example", "http://agent.example/v3/directline", True),
        Endpoint("websocket", "http://127.0.0.1.example", "http://127.0.0.1.example/v3/directline", True),
        Endpoint("agents_sdk", "http://agent.example/authenticated/bots/b"),
        Endpoint("polling", "https://agent.example/token", "http://agent.example/v3/directline"),
    ],
)
def test_no_secret_or_user_token_crosses_a_network_in_clear_text(endpoint):
    """The client has no network here, so it can only refuse."""

    class NoNet:
        def locate(self, url):
            pass

    credentials = Credentials(directline_secret="real", user_token="real")
    with pytest.raises(SetupError, match="only over TLS"):
        Agent(endpoint, Settings.parse({"sso_scope": SCOPE}), credentials, NoNet())


@pytest.mark.parametrize(
    ("host", "secret", "given"),
    [
        ("https://agent.example", "secret", {}),
        ("https://agent.example/authenticated/bots/b", None, {}),
        ("https://agent.example/token", None, {"sso_scope": SCOPE}),
    ],
)
def test_an_address_from_the_web_form_gets_no_credential(host, secret, given):
    assert choose_endpoint(host, Settings.parse(given), secret)
    with pytest.raises(SetupError, match="typed into the web form"):
        choose_endpoint(host, Settings.parse(given), secret, typed=True)


def test_a_redirect_is_not_followed(canned):
    canned.answers["/tokens/generate"] = http(b"", 307, f"Location: {canned.origin}/elsewhere\r\n")
    with Client(canned.origin, Credentials(directline_secret="secret")) as client:
        assert client.talk("Hello")[0].error_code == "generate_token HTTP 307"
    assert len(canned.requests) == 1
