"""Tokens and TLS."""

import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.daemon import PATIENCE_SECONDS, skip_on_old_nng, wait_until
from tests.support.network import logged, make_certificate, wait_for_start
from tests.support.paths import FAKE_SMELTD
from tests.support.wire import Wire, submission

READER, BUILDER, ADMIN = (f"{word}-0123456789abcdef" for word in ("r", "b", "a"))
TOKENS = f"\ufeff# Ours\r\nread {READER} a dashboard\r\n\r\nCompile\t{BUILDER}\r\nadmin {ADMIN} # rarely\r\n"


@pytest.fixture(autouse=True)
def _patient_client(smelt):
    """Or else a slow answer would make it send pings, which these tests would count."""
    smelt.env["SMELT_RETRY_SECONDS"] = "720"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    skip_on_old_nng()
    folder = tmp_path_factory.mktemp("keys")
    make_certificate(folder, "ca")
    make_certificate(folder, "stranger")
    make_certificate(folder, "server", "ca")
    make_certificate(folder, "rsa", "ca", kind="rsa")
    make_certificate(folder, "client", "ca")
    make_certificate(folder, "intruder", "stranger")
    (folder / "tokens").write_bytes(TOKENS.encode())
    return folder


@pytest.fixture
def guarded(fake_smeltd, keys, tmp_path):
    (tmp_path / "tokens").write_bytes(TOKENS.encode())
    flags = ["--tokens", tmp_path / "tokens", "--log-level", "debug"]
    return wait_for_start(fake_smeltd(*flags, url="tcp://127.0.0.1:0", wait=False))


@pytest.fixture
def tls_smeltd(fake_smeltd, keys):
    def start(*flags, name="server"):
        flags = ["--tls-cert", keys / f"{name}.pem", "--tls-key", keys / f"{name}.key", *flags]
        daemon = wait_for_start(fake_smeltd(*flags, url="tls+tcp://127.0.0.1:0", wait=False))
        daemon.env["SMELT_TLS_CA"] = str(keys / "ca.pem")
        return daemon

    return start


def tls_wire(daemon, keys):
    connection = socket.create_connection(("127.0.0.1", int(daemon.url.split(":")[2])), PATIENCE_SECONDS)
    context = ssl.create_default_context(cafile=keys / "ca.pem")
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return Wire(context.wrap_socket(connection, server_hostname="smelt.test"))


def test_each_right_allows_its_methods_and_no_more(guarded):
    wire = guarded.wire()
    job = wire.compile(b"model", "edit", token=BUILDER)["job"]
    requests = [
        (READER, "ping", {}),
        (READER, "stats", {}),
        (READER, "jobs", {}),
        (READER, "wait", {"job": job}),
        (READER, "ir", {"job": job, "pass": "last"}),
        (READER, "dump", {"job": job, "pass": "last"}),
        (BUILDER, "submit", submission(b"other")),
        (BUILDER, "put", {"chunks": []}),
        (ADMIN, "gc", {}),
    ]
    ranks = ["", READER[:-1], READER, BUILDER, ADMIN]
    for least, method, request in requests:
        for token in ranks:
            wire(
                method, "ok" if ranks.index(token) >= ranks.index(least) else "denied", token=token, **request
            )
    assert wire("stats", token=READER)["denied"] == 6 * 2 + 2 * 3 + 4


def test_the_command_takes_a_token_and_nothing_shows_it(smelt, guarded, tmp_path):
    (tmp_path / "token").write_bytes(f"\ufeff{ADMIN}\r\n".encode())
    printed = ""
    for env, message in [
        ({}, "asks for a token; set SMELT_TOKEN"),
        ({"SMELT_TOKEN": ADMIN + "x"}, "does not know this token"),
        ({"SMELT_TOKEN": READER}, "needs a token with the admin right, and this one has the read right"),
        ({"SMELT_TOKEN_FILE": str(tmp_path / "tokens")}, "must hold the token alone"),
        ({"SMELT_TOKEN_FILE": str(tmp_path / "absent")}, "cannot read"),
    ]:
        printed += smelt("cache", "gc", env=guarded.env | env, status=2).stderr
        assert message in printed
    smelt("cache", "gc", env=guarded.env | {"SMELT_TOKEN_FILE": str(tmp_path / "token")})
    smelt("cache", "gc", env={"SMELT_SERVER": f"ipc://{guarded.cache}/smeltd.sock"})
    printed += Path(f"/proc/{guarded.process.pid}/cmdline").read_text()
    assert guarded.stop() == 0
    assert "0123456789abcdef" not in printed + guarded.log.read_text()
    denials = [(event["address"], event.get("name")) for event in logged(guarded, "denied")]
    assert denials == [("127.0.0.1", None), ("127.0.0.1", None), ("127.0.0.1", "a dashboard")]


def test_a_changed_file_of_tokens_takes_effect_and_a_broken_one_does_not(guarded, tmp_path):
    def replace(text):
        (tmp_path / "new").write_text(text)
        (tmp_path / "new").replace(tmp_path / "tokens")

    wire = guarded.wire()
    replace(f"{ADMIN} admin")
    wait_until(lambda: logged(guarded, "tokens_not_reloaded"))
    wire("gc", token=ADMIN)
    replace(f"admin {READER}")
    wait_until(lambda: logged(guarded, "tokens_reloaded"))
    wire("ping", "denied", token=ADMIN)
    wire("gc", token=READER)
    assert ADMIN not in guarded.log.read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--listen tcp://0.0.0.0:7070", "use tls+tcp:// with --tokens"),
        ("--listen tcp://:7070", "use tls+tcp:// with --tokens"),
        ("--listen tcp://127.0.0.1.test:7070", "use tls+tcp:// with --tokens"),
        ("--listen tcp://0.0.0.0:7070 --tokens tokens", "unencrypted"),
        ("--listen tls+tcp://[::]:7070 --tls-cert server.pem --tls-key server.key", "with --tokens"),
        ("--listen tls+tcp://0.0.0.0:7070 --tokens tokens", "needs --tls-cert and --tls-key"),
        ("--listen tls+tcp://127.0.0.1:7070 --tls-cert tokens --tls-key server.key", "in PEM form"),
        (
            "--listen tcp://127.0.0.1:7070 --tls-cert server.pem --tls-key server.key",
            "no listener to use them",
        ),
        ("--tokens /dev/null", "holds no token"),
        ("--tokens server.key", "server.key:1: write read, compile or admin"),
        ("--listen tcp://0.0.0.0:7070 --insecure", ""),
        ("--listen tls+tcp://0.0.0.0:7070 --tls-cert server.pem --tls-key server.key --tokens tokens", ""),
    ],
)
def test_a_network_address_needs_tls_and_tokens(smelt, keys, flags, message):
    command = [FAKE_SMELTD, "--check-config", *flags.split()]
    done = subprocess.run(command, cwd=keys, env=smelt.env, capture_output=True, text=True)
    assert (done.returncode, message in done.stderr) == (2 if message else 0, True), done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [("read short", ":1: a token has at least 16"), (TOKENS + f"read {ADMIN}", ":6: this")],
)
def test_a_daemon_does_not_start_with_bad_tokens(fake_smeltd, tmp_path, text, message):
    (tmp_path / "tokens").write_bytes(text.encode())
    daemon = fake_smeltd("--tokens", tmp_path / "tokens", wait=False)
    assert (daemon.process.wait(PATIENCE_SECONDS), message in daemon.log.read_text()) == (2, True)


def test_a_model_is_compiled_over_tls(smelt, tls_smeltd, keys, tmp_path):
    daemon = tls_smeltd("--tokens", keys / "tokens")
    model = tmp_path / "model"
    model.write_bytes(bytes(range(251)) * 6000)
    smelt.compile(model, tmp_path / "out.mlir", env=daemon.env | {"SMELT_TOKEN": BUILDER})
    assert (tmp_path / "out.mlir").read_bytes() == model.read_bytes()
    assert "asks for a token" in smelt("stats", env=daemon.env, status=2).stderr


def test_the_client_checks_the_daemons_certificate(smelt, tls_smeltd, keys):
    daemon = tls_smeltd()
    smelt("stats", env=daemon.env | {"SMELT_TLS_SERVER_NAME": "smelt.test"})
    smelt("stats", env=daemon.env | {"SMELT_TLS_CA": "", "SSL_CERT_FILE": str(keys / "ca.pem")})
    for env in [
        {"SMELT_TLS_CA": str(keys / "stranger.pem")},
        {"SMELT_TLS_CA": ""},
        {"SMELT_TLS_SERVER_NAME": "other.test"},
    ]:
        assert "SMELT_TLS_CA" in smelt("stats", env=daemon.env | env, status=2).stderr
    assert tls_wire(daemon, keys).count("requests") == 3


def test_the_daemon_can_ask_for_a_clients_certificate(smelt, tls_smeltd, keys):
    daemon = tls_smeltd("--tls-client-ca", keys / "ca.pem")
    client, intruder = (
        {"SMELT_TLS_CERT": str(keys / f"{name}.pem"), "SMELT_TLS_KEY": str(keys / f"{name}.key")}
        for name in ("client", "intruder")
    )

    def is_told_why(env):
        done = smelt("stats", env=daemon.env | env | {"SMELT_RETRY_SECONDS": "0"}, status=None)
        assert done.returncode in (2, 3)
        return "SMELT_TLS_CERT" in done.stderr

    # With no time for retries, a busy machine can also end in "it does not answer".
    wait_until(lambda: is_told_why({}))
    wait_until(lambda: is_told_why(intruder))
    assert smelt.json("stats", env=daemon.env | client)["requests"] == 1


def test_many_handshakes_at_once_with_an_rsa_key(tls_smeltd, keys):
    daemon = tls_smeltd(name="rsa")
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: tls_wire(daemon, keys)("ping"), range(32)))
    assert len({reply["pid"] for reply in replies}) == 1


def test_an_idle_tls_connection_is_closed(tls_smeltd, keys):
    wire = tls_wire(tls_smeltd("--tls-idle", 1), keys)
    assert wire.socket.recv(1) == b""


def test_a_token_is_revoked_while_the_janitor_does_no_rounds(fake_smeltd, tmp_path):
    """It does none during a verify, nor during a drain, which a test can make last."""
    skip_on_old_nng()
    (tmp_path / "tokens").write_bytes(TOKENS.encode())
    flags = ["--tokens", tmp_path / "tokens", "--drain", 600]
    daemon = wait_for_start(fake_smeltd(*flags, url="tcp://127.0.0.1:0", wait=False))
    wire = daemon.wire()
    wire.submit(b"model", f"gate:{tmp_path}/open", detach=True, token=BUILDER)
    daemon.process.terminate()
    wait_until(lambda: logged(daemon, "stopping"))
    (tmp_path / "new").write_text(f"admin {ADMIN}")
    (tmp_path / "new").replace(tmp_path / "tokens")
    wait_until(lambda: logged(daemon, "tokens_reloaded"))
    wire("ping", "denied", token=BUILDER)
    (tmp_path / "open").touch()
    assert daemon.process.wait(PATIENCE_SECONDS) == 0


@pytest.mark.parametrize(
    ("certificates", "key"), [("server", "client"), ("rsa", "server"), ("ca rsa", "rsa")]
)
def test_a_key_that_is_not_the_certificates_is_refused(smelt, keys, tmp_path, certificates, key):
    if "libmbedtls.so.21" not in subprocess.check_output(["ldd", FAKE_SMELTD], text=True):
        pytest.skip("the check needs mbedTLS 3")
    chain = tmp_path / "chain.pem"
    chain.write_text("".join((keys / f"{name}.pem").read_text() for name in certificates.split()))
    flags = f"--check-config --listen tls+tcp://127.0.0.1:7070 --tls-key {key}.key --tls-cert".split()
    done = subprocess.run(
        [FAKE_SMELTD, *flags, chain], cwd=keys, env=smelt.env, capture_output=True, text=True
    )
    assert (done.returncode, "is not the key of the first certificate" in done.stderr) == (2, True)
