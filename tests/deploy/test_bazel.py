import http.server
import os
import re
import shutil
import subprocess
import threading
import zipfile

import pytest

from tests.support.cases import Case
from tests.support.paths import MODELS, ROOT

ENGINES = ROOT / ".deps" / "engines"
DENSE = Case(MODELS / "dense")
BUILD_FILE = """
load("@smelt//:defs.bzl", "smelt_model")
platform(name = "host")
smelt_model(name = "lite", model = "dense/saved_model.pb", data = glob(["dense/**"]), out = "dense.tflite")
smelt_model(
    name = "code", model = "dense/saved_model.pb", data = glob(["dense/**"]), out = "net.c",
    flags = ["--input-shape", "%s=2,128"],
)
"""


@pytest.fixture
def remote_cache():
    """Bazel's HTTP cache protocol is GET and PUT."""
    blobs = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self, status, body=b""):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.answer(200 if self.path in blobs else 404, blobs.get(self.path, b""))

        def do_PUT(self):
            blobs[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
            self.answer(200)

    Handler.protocol_version = "HTTP/1.1"
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def offline_flags(folder):
    """Bazel's own module depends on a dozen that it would download. The rule uses none, so they are empty."""
    text = zipfile.ZipFile(ENGINES / "bin/bazel-real").read("embedded_tools/MODULE.bazel").decode()
    flags = ["--incompatible_autoload_externally=", "--host_platform=//:host", "--platforms=//:host"]
    for name in re.findall(r'bazel_dep\(name = "([^"]+)"(?!.*repo_name = None)', text):
        (folder / name).mkdir(parents=True)
        (folder / name / "MODULE.bazel").write_text(f'module(name = "{name}")\n')
        flags.append(f"--override_module={name}={folder / name}")
    return flags


def test_a_second_checkout_takes_the_artifacts_from_the_remote_cache(
    installed, remote_cache, smelt, tmp_path
):
    name = smelt.compile(DENSE.model, tmp_path / "direct.tflite")["inputs"][0]["name"]
    flags = [*offline_flags(tmp_path / "modules"), f"--remote_cache={remote_cache}"]
    shutil.copytree(installed, tmp_path / "smelt", symlinks=True)

    def build(checkout):
        shutil.copytree(DENSE.model, checkout / "dense")
        (checkout / "BUILD.bazel").write_text(BUILD_FILE % name)
        (checkout / "MODULE.bazel").write_text(
            'bazel_dep(name = "smelt")\nlocal_path_override(module_name = "smelt", path = "../smelt")\n'
        )
        startup = ["--batch", "--ignore_all_rc_files", f"--output_user_root={tmp_path / 'bazel'}"]
        # conda-forge's helper programs find their libraries only in the copy that it unpacked.
        startup.append(f"--install_base={next(ENGINES.glob('share/bazel/install/*/process-wrapper')).parent}")
        done = subprocess.run(
            [ENGINES / "bin/bazel-real", *startup, "build", *flags, ":lite", ":code"],
            cwd=checkout,
            env=os.environ | {"JAVA_HOME": str(ENGINES / "lib/jvm")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert (checkout / "bazel-bin/dense.tflite").read_bytes() == (tmp_path / "direct.tflite").read_bytes()
        assert "int net_run(" in (checkout / "bazel-bin/net.h").read_text()
        return done.stderr

    assert re.search(r"2 \w+-sandbox", build(tmp_path / "first"))
    assert "2 remote cache hit" in build(tmp_path / "second")
