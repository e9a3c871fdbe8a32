"""What we rely on in the connection pool and the parser of geventhttpclient."""

import socket
import ssl

import gevent
import gevent.event
import gevent.socket
import pytest
import trustme
from geventhttpclient import ProxyError
from geventhttpclient.connectionpool import ConnectionPool

from mcs_locust.patches import geventhttpclient_connections
from mcs_locust.patches.geventhttpclient_connections import StreamingParser, TlsPool, send_and_await_answer
from tests.channels.wire import serving

PATIENT = {"connection_timeout": None, "network_timeout": None}


def pool_for(port, kind=TlsPool, **options):
    return kind("127.0.0.1", port, "127.0.0.1", port, **PATIENT | options)


def read_to_end(sock):
    while sock.recv(4096):
        pass


@pytest.fixture
def tls():
    """The client's context, and the port of a server that greets over TLS."""
    authority, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.configure_trust(client)

    def greet(sock):
        with server.wrap_socket(sock, server_side=True) as secured:
            secured.sendall(b"Hi")
            read_to_end(secured)

    with serving(greet) as port:
        yield client, port


def test_pooled_sockets_come_from_our_connect_and_resume_the_session(tls):
    pool = pool_for(tls[1])
    pool.tls = tls[0]
    with pool.get_socket() as first:
        assert (first.recv(2), first.session_reused) == (b"Hi", False)
        assert first.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
        pool.session = first.session
        with pool.get_socket() as second:
            assert second.session_reused


def test_a_socket_outside_the_pool_takes_no_place_in_it():
    with serving(read_to_end) as port, gevent.Timeout(60):
        pool = pool_for(port, size=1)
        with pool.connect(tunnel=True) as own, pool.get_socket() as pooled:
            assert own.getsockname() != pooled.getsockname()


def test_a_handshake_that_is_cut_short_closes_its_socket(tls):
    began, ended = gevent.event.Event(), gevent.event.Event()

    def stay_silent(sock):
        sock.recv(1)
        began.set()
        read_to_end(sock)
        ended.set()

    with serving(stay_silent) as port:
        pool = pool_for(port)
        pool.tls = tls[0]
        connecting = gevent.spawn(pool.get_socket)
        assert began.wait(60)
        connecting.kill()  # The greenlet keeps the traceback, so the garbage collector cannot step in.
        assert ended.wait(60)


def test_only_a_tunnel_asks_the_proxy_and_a_refusal_is_a_proxy_error():
    heard = []

    def refuse(sock):
        heard.append(sock.recv(4096))
        sock.sendall(b"HTTP/1.1 407 X\r\n\r\n")

    with serving(refuse) as port:
        login = {"use_proxy": True, "proxy_user": "ann", "proxy_password": "word"}
        pool = TlsPool("127.0.0.1", port, "localhost", 1, **PATIENT | login)
        pool.connect(tunnel=False).close()
        with pytest.raises(ProxyError):
            pool.connect(tunnel=True)
    (request,) = filter(None, heard)
    assert request.startswith(b"CONNECT localhost:1 HTTP/1.1\r\n")
    assert b"Proxy-Authorization: Basic YW5uOndvcmQ=\r\n" in request


@pytest.mark.parametrize(("kind", "lookups"), [(ConnectionPool, 3), (TlsPool, 1)])
def test_the_host_is_resolved_once(kind, lookups, monkeypatch):
    asked, resolve = [], gevent.socket.getaddrinfo
    monkeypatch.setattr(gevent.socket, "getaddrinfo", lambda *given: asked.append(given) or resolve(*given))
    monkeypatch.setattr(geventhttpclient_connections, "_DNS_LIFETIME", 3600)
    with serving(read_to_end) as port:
        pool = pool_for(port, kind)
        asked.clear()
        for _ in range(3):
            pool.get_socket().close()
    assert len(asked) == lookups


def test_the_old_address_serves_while_the_resolver_is_down(monkeypatch):
    def fail(*_):
        raise socket.gaierror

    with serving(read_to_end) as port:
        pool = pool_for(port)
        pool.get_socket().close()
        monkeypatch.setattr(geventhttpclient_connections, "_DNS_LIFETIME", -1)
        monkeypatch.setattr(gevent.socket, "getaddrinfo", fail)
        pool.get_socket().close()
        with pytest.raises(socket.gaierror):
            pool_for(port).get_socket()


def test_each_piece_of_a_body_is_there_as_soon_as_it_is_fed():
    parser = StreamingParser()
    parser.feed(b"HTTP/1.1 100 X\r\n\r\nHTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nab")
    assert (parser.status_code, parser.pieces, parser.should_close()) == (200, [b"ab"], True)
    parser.feed(b"cde\r\n0\r\n\r\n")
    assert (parser.pieces, parser.message_complete, parser.should_close()) == ([b"ab", b"cde"], True, False)


def test_only_the_final_response_gives_headers_and_their_names_are_in_lower_case():
    parser = StreamingParser()
    for piece in (b"HTTP/1.1 100 X\r\nEarly: 1\r\n\r\nHTTP/1.1 429 X\r\nRetry-", b"After: 1", b"2\r\n\r\n"):
        parser.feed(piece)
    assert parser.header_values == {"retry-after": "12"}


@pytest.mark.parametrize("size", [1, 2, 3, 7, 1000])
def test_headers_are_the_same_however_the_reads_divide_them(size):
    parser, head = StreamingParser(), b"HTTP/1.1 200 X\r\nEmpty:\r\nTwice: 1\r\nTWICE: 2 b\r\nLast:\r\n\r\n"
    for start in range(0, len(head), size):
        parser.feed(head[start : start + size])
    assert parser.header_values == {"empty": "", "twice": "2 b", "last": ""}


def test_a_request_too_large_for_one_write_is_sent_whole_and_its_answer_is_awaited():
    ours, theirs = gevent.socket.socketpair()
    with ours, theirs, theirs.makefile("rb") as reader:
        request = bytes(range(256)) * 20_000
        sending = gevent.spawn(send_and_await_answer, ours, request)
        assert reader.read(len(request)) == request
        gevent.sleep(0.01)
        assert not sending.ready()
        theirs.sendall(b"answer")
        sending.get(timeout=10)
        assert ours.recv(100) == b"answer"
