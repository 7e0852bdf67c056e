"""The command against a scripted daemon: what it sends, and how it takes each answer."""

import json
import os
import pty
import random
import resource
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.scripted_daemon import (
    JOB,
    READ_SIZE,
    ScriptedDaemon,
    blob,
    failed,
    finished,
    job_reply,
    refusal,
)
from tests.support.wire import CHUNK, chunk_list, chunks_of

COMPILE = ("compile", "model.pb", "-o", "out.tflite")
OUT = Path("out.tflite")
RUNNING = job_reply("running", progress={"step": 4, "index": 3, "count": 9, "pass": "slow-pass"})
LARGE = random.Random(1).randbytes(9 * READ_SIZE + 123)


@pytest.fixture
def daemon(smelt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.pb").write_bytes(b"model")
    scripted = ScriptedDaemon(smelt.folder / "scripted.sock")
    scripted.on("submit", finished())
    smelt.env |= scripted.env
    yield scripted
    scripted.close()


def options_of(request):
    return [(option["name"], option.get("value", "")) for option in request["options"]]


def names_of(request):
    return sorted(file["name"] for file in request["files"])


def read_large(request):
    offset = request.get("offset", 0)
    return {"data": LARGE[offset : offset + READ_SIZE]}


def on_terminal(smelt, *arguments, env=None, until=None):
    """Returns all that the command showed. Once `until` has appeared, it is told to stop."""
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "NO_COLOR": ""} | (env or {})
    process = smelt.start(*arguments, env=env, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while piece := os.read(ours, 4096):
            shown += piece
            if until and until in shown:
                process.terminate()
                until = None
    os.close(ours)
    process.wait()
    return shown.decode()


def test_a_small_model_takes_one_request(smelt, daemon):
    smelt(*COMPILE)
    [request] = daemon.requests
    assert request["files"] == [
        {"name": "<model>", "size": 5, "chunks": chunk_list(b"model"), "data": b"model"}
    ]
    assert OUT.read_bytes() == b"artifact"


def test_flags_become_options(smelt, daemon):
    smelt(
        *("compile", "-tf-input-arrays=a,b", "--tf-input-shapes", "4:4", "-tf-input-data-types", "DT_INT32"),
        *("--tf-output-arrays=c", "model.pb", "--input-shape=x=1,2", "--input-shape", "y=", "--pipeline", ""),
        *("--all-signatures", "--no-cache", "--no-snapshots", "-o=out.lite"),
    )
    [request] = daemon.requests
    assert options_of(request) == [
        ("target", "tflite"),
        ("input-arrays", "a,b"),
        ("tf-input-shapes", "4:4"),
        ("tf-input-data-types", "DT_INT32"),
        ("output-arrays", "c"),
        ("input-shape", "x=1,2"),
        ("input-shape", "y="),
        ("pipeline", ""),
        ("all-signatures", ""),
    ]
    assert request["no_cache"]
    assert request["no_snapshots"]


@pytest.mark.parametrize(
    ("flags", "target"),
    [
        (["-o", "A.TFLite"], "tflite"),
        (["-o", "a b.é.LITE"], "tflite"),
        (["-o", "a.Mlir"], "mlir"),
        (["-o", "-"], "mlir"),
        (["-o", "a.c"], "c"),
        (["-o", "a.mlir", "--target", "tosa"], "tosa"),
        (["--print-pipeline"], "tflite"),
    ],
)
def test_the_target_follows_the_extension(smelt, daemon, flags, target):
    smelt("compile", "model.pb", *flags)
    assert options_of(daemon.requests[0]) == [("target", target), *([("name", "a")] if target == "c" else [])]


@pytest.mark.parametrize("path", ["my modèle", "my modèle/", "my modèle/saved_model.pb"])
def test_only_the_files_that_matter_are_sent(smelt, daemon, path):
    wanted = ["saved_model.pb", *(f"variables/variables.data-0000{i}-of-00002" for i in (0, 1))]
    wanted.append("variables/variables.index")
    others = [
        "saved_model.pbtxt",
        "fingerprint.pb",
        "assets/a.txt",
        "variables/.DS_Store",
        wanted[1] + ".bak",
    ]
    for name in wanted + others:
        Path("my modèle", name).parent.mkdir(parents=True, exist_ok=True)
        Path("my modèle", name).write_text(name)
    smelt("compile", path, "-o", OUT)
    assert names_of(daemon.requests[0]) == wanted
    assert daemon.requests[0]["label"] == "my modèle"


def test_a_model_from_a_pipe(smelt, daemon):
    assert smelt("compile", "-", "-o", "-", input="piped").stdout == "artifact"
    assert daemon.requests[0]["files"][0]["data"] == b"piped"


def test_only_missing_chunks_travel_and_each_once(smelt, daemon):
    model = LARGE[:CHUNK] + LARGE
    Path("model.pb").write_bytes(model)
    chunks = chunks_of(model)
    missing = list(chunks)[::2]
    daemon.on("submit", job_reply("needs_chunks", missing_chunks=b"".join(missing)), finished())
    daemon.on("put", {})
    smelt(*COMPILE)
    assert daemon.requests[0]["files"][0]["chunks"] == chunk_list(model)
    sent = [(chunk["digest"], chunk["data"]) for put in daemon.seen("put") for chunk in put["chunks"]]
    assert sent == [(digest, chunks[digest]) for digest in missing]


def test_a_model_that_shrinks_before_its_upload(smelt, daemon):
    def truncate(request):
        os.truncate("model.pb", 10)
        return job_reply("needs_chunks", missing_chunks=request["files"][0]["chunks"])

    Path("model.pb").write_bytes(LARGE)
    daemon.on("submit", truncate)
    assert "'model.pb' changed while" in smelt(*COMPILE, status=3).stderr


def test_a_download_is_pipelined_and_put_in_order(smelt, daemon):
    def overtaken(request):
        daemon.wait_for("read", 3)
        time.sleep(0.05)
        return read_large(request)

    daemon.on("submit", finished(blob("main", LARGE, inline=False)))
    daemon.on("read", overtaken, read_large, read_large, read_large, read_large, None, read_large)
    smelt(*COMPILE)
    assert OUT.read_bytes() == LARGE


def test_an_artifact_evicted_during_its_download_is_made_again(smelt, daemon):
    daemon.on("submit", finished(blob("main", LARGE, inline=False)))
    daemon.on("read", read_large, read_large, refusal("not_found"), read_large)
    smelt(*COMPILE)
    assert len(daemon.seen("submit")) == 2
    assert OUT.read_bytes() == LARGE


def test_a_fetch_that_loses_its_daemon_asks_the_next_for_the_job(smelt, daemon):
    daemon.on("wait", finished(blob("main", LARGE, inline=False)))
    daemon.on("read", read_large, refusal("not_found"), read_large)
    smelt("fetch", JOB, "-o", OUT)
    assert (len(daemon.seen("wait")), OUT.read_bytes() == LARGE) == (2, True)


@pytest.mark.parametrize("answer", [refusal("storage"), {"data": b"short"}])
def test_a_failed_download_leaves_the_old_file(smelt, daemon, answer):
    OUT.write_text("old")
    daemon.on("submit", finished(blob("main", b"new"), blob("other.h", LARGE, inline=False)))
    daemon.on("read", read_large, answer)
    assert smelt.json(*COMPILE, status=3)["status"] != "ok"
    assert OUT.read_text() == "old"
    assert sorted(os.listdir()) == ["model.pb", "out.tflite"]


def test_no_room_for_the_output(smelt, daemon):
    daemon.on("submit", finished(blob("main", bytes(100_000))))
    done = smelt(*COMPILE, status=3, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)))
    assert "cannot write 'out.tflite'" in done.stderr
    assert os.listdir() == ["model.pb"]
    with open("/dev/full", "w") as full:
        process = smelt.start("compile", "model.pb", "-o", "-", stdout=full)
    assert "standard output" in process.communicate()[1]
    assert process.returncode == 3


def test_other_files_go_beside_the_main_one_and_nowhere_else(smelt, daemon):
    Path("folder").mkdir()
    daemon.on("submit", finished(blob("main", b"c"), blob("a.h", b"h")))
    smelt("compile", "model.pb", "-o", "folder/a.c")
    assert {path.name: path.read_text() for path in Path("folder").iterdir()} == {"a.c": "c", "a.h": "h"}
    daemon.on("submit", finished(blob("main", b"c"), blob("../a.h", b"h")))
    smelt("compile", "model.pb", "-o", "folder/b.c", status=3)
    assert sorted(os.listdir()) == ["folder", "model.pb"]


def test_links_and_devices_are_written_through(smelt, daemon):
    Path("real").write_text("old")
    Path("real").chmod(0o640)
    OUT.symlink_to("real")
    smelt(*COMPILE)
    assert OUT.is_symlink()
    assert (Path("real").read_text(), Path("real").stat().st_mode & 0o777) == ("artifact", 0o640)
    assert smelt("compile", "model.pb", "--target=mlir", "-o", "/dev/stdout").stdout == "artifact"
    with open("real", "a") as appended:
        smelt.start(
            "compile", "model.pb", "--target=mlir", "-o", "/dev/stdout", stdout=appended
        ).communicate()
    assert Path("real").read_text() == "artifact" * 2


@pytest.mark.parametrize("setback", [refusal("unknown_job"), failed("cancelled", "nobody waits")])
def test_a_forgotten_job_is_submitted_again(smelt, daemon, setback):
    daemon.on("submit", RUNNING, finished() | {"hit": True})
    daemon.on("wait", None, setback)
    assert smelt.json(*COMPILE)["cache"] == "miss"
    first, second = daemon.seen("submit")
    assert first == second


def test_a_job_that_is_always_forgotten_is_given_up(smelt, daemon):
    daemon.on("submit", RUNNING)
    daemon.on("wait", refusal("unknown_job"))
    assert "lost the job" in smelt(*COMPILE, status=3).stderr


def test_a_busy_daemon_is_asked_again(smelt, daemon):
    daemon.on("submit", refusal("unavailable"), None, refusal("unavailable"), finished())
    smelt(*COMPILE)
    assert len(daemon.requests) == 4


def test_a_slow_daemon_is_waited_for_and_a_silent_one_is_not(smelt, daemon):
    def slow(_):
        daemon.wait_for("ping")
        return finished()

    daemon.on("submit", slow, daemon.never)
    smelt(*COMPILE, env={"SMELT_RETRY_SECONDS": "36"})  # the ping has a sixth of that to be answered
    assert len(daemon.seen("submit")) == 1
    daemon.on("ping", daemon.never)
    assert "does not answer" in smelt(*COMPILE, env={"SMELT_RETRY_SECONDS": "0"}, status=3).stderr


@pytest.mark.parametrize(
    ("outcome", "status", "name"),
    [
        ("rejected", 1, "rejected"),
        ("bad_option", 2, "usage"),
        ("out_of_memory", 3, "unavailable"),
        ("from_a_later_version", 3, "internal"),
    ],
)
def test_exit_statuses(smelt, daemon, outcome, status, name):
    daemon.on("submit", failed(outcome, "why"), refusal(outcome))
    for job in (JOB, None):
        report = smelt.json(*COMPILE, status=status)
        assert (report["job"], report["status"], len(report["diagnostics"])) == (job, name, 1)
    assert not OUT.exists()


def test_diagnostics_show_the_users_path_and_no_control_characters(smelt, daemon):
    daemon.on("submit", failed("rejected", "<model> is \x1b[2Jbad\n// <model>", "<model>:3:7"))
    done = smelt(*COMPILE, "--json", status=1)
    assert done.stderr == "model.pb:3:7: error: model.pb is \\x1b[2Jbad\n// <model>\n"
    assert json.loads(done.stdout)["diagnostics"][0]["location"] == "model.pb:3:7"


def test_files_that_the_model_refers_to_are_sent(smelt, daemon):
    Path("data").mkdir()
    Path("data/weights.bin").write_text("weights")
    daemon.on("submit", failed("needs_files", "missing", missing_files=["data/weights.bin"]), finished())
    smelt(*COMPILE)
    assert names_of(daemon.requests[1]) == ["<model>", "data/weights.bin"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../private.txt", "outside its folder"),
        ("{tmp}/private.txt", "outside its folder"),
        ("link", "outside its folder"),
        ("up/private.txt", "outside its folder"),
        ("absent.bin", "'inner/absent.bin', which cannot be read"),
        ("pipe", "not a file"),
    ],
)
def test_no_file_is_sent_from_outside_the_models_folder(smelt, daemon, tmp_path, name, message):
    Path("inner").mkdir()
    Path("inner/model.pb").write_text("model")
    Path("private.txt").write_text("private")
    Path("inner/link").symlink_to("../private.txt")
    Path("inner/up").symlink_to("..")
    os.mkfifo("inner/pipe")
    daemon.on("submit", failed("needs_files", "missing", missing_files=[name.format(tmp=tmp_path)]))
    assert message in smelt("compile", "inner/model.pb", "-o", OUT, status=1).stderr
    assert len(daemon.seen("submit")) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_cancels_the_job(smelt, daemon, number):
    daemon.on("submit", RUNNING)
    daemon.on("wait", daemon.never)
    process = smelt.start(*COMPILE, "--json", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    daemon.wait_for("wait")
    process.send_signal(number)
    assert json.loads(process.communicate(timeout=60)[0])["status"] == "cancelled"
    assert process.returncode == -number
    [cancel] = daemon.seen("cancel")
    assert (cancel["job"], cancel["ticket"]) == (JOB, daemon.requests[0]["ticket"])


def test_an_interrupted_download_leaves_nothing(smelt, daemon):
    daemon.on("submit", finished(blob("main", LARGE, inline=False)))
    daemon.on("read", read_large, daemon.never)
    process = smelt.start(*COMPILE)
    daemon.wait_for("read", 2)
    process.terminate()
    process.communicate(timeout=60)
    assert os.listdir() == ["model.pb"]


def test_a_detached_job_is_left_running(smelt, daemon):
    daemon.on("submit", RUNNING)
    daemon.on("wait", RUNNING)
    assert smelt("compile", "model.pb", "--detach").stdout == JOB + "\n"
    assert daemon.requests[0]["detach"]
    assert not daemon.seen("cancel")


def test_progress_on_a_terminal(smelt, daemon):
    daemon.on("submit", RUNNING)
    daemon.on("wait", daemon.never)
    shown = on_terminal(smelt, *COMPILE, until=b"slow-pass")
    assert "3/9 slow-pass" in shown
    assert "slow-pass" not in shown.rpartition("\r\x1b[K")[2], "the line was not erased"


def test_colour_on_a_terminal_unless_refused(smelt, daemon):
    daemon.on("submit", failed("rejected", "why"))
    daemon.on("wait", finished())
    daemon.on("diff", {"job": JOB, "pass": "cse", "text": blob("diff", b"@@ -1 +1 @@\n-old\n+new\n")})
    assert "\x1b[31merror\x1b[0m" in on_terminal(smelt, *COMPILE)
    assert "\x1b[31m-old\x1b[0m\r\n\x1b[32m+new" in on_terminal(smelt, "diff", JOB, "cse")
    assert "-old\r\n+new" in on_terminal(smelt, "diff", JOB, "cse", env={"NO_COLOR": "1"})
    assert smelt("diff", JOB, "cse").stdout == "@@ -1 +1 @@\n-old\n+new\n"


def test_a_failed_job_prints_its_ir_up_to_the_failure(smelt, daemon):
    passes = [{"index": 0, "name": "import"}, {"index": 1, "name": "cse"}]
    daemon.on("submit", failed("rejected", "why"))
    daemon.on("trace", {"job": JOB, "passes": [*passes, {"index": 2, "name": "lower", "failed": True}]})
    daemon.on("ir", lambda request: {"text": blob("ir", f"ir {request['pass']}\n".encode())})
    assert smelt(*COMPILE, "-mlir-print-ir-after-all", status=1).stderr == (
        "// -----// IR Dump After import //----- //\nir 0\n\n"
        "// -----// IR Dump After cse //----- //\nir 1\n\n"
        "smelt: error: why\n"
    )
