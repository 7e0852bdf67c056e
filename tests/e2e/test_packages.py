"""The .deb and the tarball compile a model, with nothing of the checkout."""

import re
import shutil
import subprocess

import pytest

from tests.support.cases import Case
from tests.support.packages import make_package, unpack_tarball
from tests.support.paths import BUILD, MODELS, ROOT

DENSE = Case(MODELS / "dense")
C_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread)\.so")

pytestmark = pytest.mark.skipif(
    bool(re.search(r"^SMELT_SANITIZE:\w+=.", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)),
    reason="a build with sanitizers is not packaged",
)


def libraries_of(prefix):
    listing = subprocess.check_output(["ldd", prefix / "bin/smelt", prefix / "bin/smeltd"], text=True)
    return dict(re.findall(r"(\S+) => (.*?)(?: \(0x|$)", listing, re.MULTILINE))


def check_compiles(prefix, smelt, tmp_path):
    output = tmp_path / "dense.tflite"
    subprocess.run([prefix / "bin/smelt", "compile", DENSE.model, "-o", output], env=smelt.env, check=True)
    DENSE.check(output)


def test_the_tarball_needs_only_the_c_library(smelt, tmp_path):
    prefix = unpack_tarball(tmp_path)
    outside = [name for name, path in libraries_of(prefix).items() if not path.startswith(str(prefix))]
    assert [name for name in outside if not C_LIBRARY.match(name)] == []
    check_compiles(prefix, smelt, tmp_path)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")
def test_the_deb(smelt, tmp_path):
    package = make_package("DEB", tmp_path / "package")
    assert "libsqlite3" in subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    root = tmp_path / "root"
    subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    assert (root / "lib/systemd/system/smeltd.service").is_file()
    assert (root / "etc/smelt/smeltd.conf").is_file()
    assert [path for path in libraries_of(root / "usr").values() if path.startswith(f"{ROOT}/")] == []
    check_compiles(root / "usr", smelt, tmp_path)
