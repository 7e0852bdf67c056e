"""An installed copy, moved after its installation, and the example built against it."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.cases import Case
from tests.support.daemon import free_tcp_url
from tests.support.paths import BUILD, MODELS, ROOT

EXAMPLE = ROOT / "client" / "example"
DENSE = Case(MODELS / "dense")


def run(*command, env=None, status=0, **options):
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def build_setting(name):
    return re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]


def compiler():
    """A program must have the sanitizers of the library that it links."""
    sanitizers = build_setting("SMELT_SANITIZE")
    return [build_setting("CMAKE_C_COMPILER"), *([f"-fsanitize={sanitizers}"] if sanitizers else [])]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libdir(prefix):
    return prefix / build_setting("CMAKE_INSTALL_LIBDIR")


def build_with_pkg_config(prefix, libdir, folder, env):
    env = env | {"PKG_CONFIG_PATH": str(libdir / "pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "smelt", env=env).stdout)
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    run(*compiler(), *strict, EXAMPLE / "convert.c", *flags, f"-Wl,-rpath,{libdir}", "-o", folder / "convert")


def build_with_cmake(prefix, libdir, folder, env):
    env = env | {"CC": shlex.join(compiler())}
    run("cmake", "-S", EXAMPLE, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", env=env)
    run("cmake", "--build", folder, env=env)


@pytest.mark.parametrize("build", [build_with_pkg_config, build_with_cmake])
def test_the_example(smelt, prefix, libdir, tmp_path, build):
    build(prefix, libdir, tmp_path, smelt.env)
    done = run(tmp_path / "convert", DENSE.model, tmp_path / "dense.tflite", env=smelt.env)
    assert done.stdout.startswith("import\n")
    DENSE.check(tmp_path / "dense.tflite")
    assert Path(f"/proc/{smelt.json('stats')['pid']}/exe").readlink() == prefix / "bin" / "smeltd"

    (tmp_path / "empty.pb").touch()
    done = run(tmp_path / "convert", tmp_path / "empty.pb", tmp_path / "a.tflite", env=smelt.env, status=1)
    assert done.stderr.startswith("convert: ")
    assert done.stdout == ""


def test_the_installed_programs_use_the_installed_nng_or_the_systems(smelt, smeltd, prefix):
    places = "|".join([re.escape(str(prefix)), "/lib", "/usr/lib"])
    assert re.search(rf"libnng\S* => ({places})", run("ldd", prefix / "bin" / "smeltd").stdout)
    env = smeltd(url=free_tcp_url()).env | {"LD_DEBUG": "libs"}
    assert re.search(
        rf"calling init: ({places})\S*libnng",
        smelt("stats", executable=prefix / "bin" / "smelt", env=env).stderr,
    )


def test_the_command_starts_without_the_daemons_libraries(prefix):
    assert (
        re.findall("nng|sqlite|libuv|zstd|crypto", run("readelf", "-d", prefix / "bin" / "smelt").stdout)
        == []
    )


def test_the_library_exports_its_header_and_nothing_else(prefix, libdir):
    declared = set(re.findall(r"\b(smelt_\w+)\(", (prefix / "include" / "smelt.h").read_text()))
    exported = run(
        "nm", "--dynamic", "--defined-only", "--format=just-symbols", libdir / "libsmelt.so"
    ).stdout
    assert set(exported.split()) == declared
    manual = (ROOT / "docs" / "library.md").read_text()
    assert [name for name in declared if name not in manual] == []


def test_the_header_is_valid_cpp(prefix):
    run("c++", "-fsyntax-only", "-pedantic", "-Wall", "-Werror", "-x", "c++", prefix / "include" / "smelt.h")
