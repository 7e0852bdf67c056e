"""Includes point one way; docs/architecture.md says why."""

import posixpath
import re
from pathlib import PurePosixPath

import pytest

from tests.support.paths import ROOT

MAY_INCLUDE = {
    "proto": set(),
    "compiler": set(),
    "cache": {"proto"},
    "client": {"proto"},
    "server": {"proto", "cache", "compiler"},
}
FORMATS = {"tf", "onnx", "tflite", "stablehlo", "tosa", "cgen"}
NOT_IN_COMPILER = re.compile(r"nng/|sqlite3\.h|uv\.h|msgpack|sys/socket\.h|fcntl\.h|dirent\.h")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def fault(source, header):
    """Why the file may not include the header, or None."""
    part, folder, *_ = PurePosixPath(source).parts
    target, *rest = PurePosixPath(header).parts
    if posixpath.normpath(header) != header or target in ("..", "/"):
        return "write the path from the project's root"
    if target in {*MAY_INCLUDE, "tests"} - {part} - MAY_INCLUDE[part]:
        return f"{part} may not include {target}"
    if part == "compiler" and NOT_IN_COMPILER.match(header):
        return "the compiler uses no files, sockets or database"
    if (
        target == "compiler"
        and rest[0] in FORMATS
        and (part, folder) not in {(target, "driver"), (target, rest[0])}
    ):
        return f"only the driver may know the format {rest[0]}"
    return None


@pytest.mark.parametrize("part", MAY_INCLUDE)
def test_includes_point_one_way(part):
    sources = [path for path in (ROOT / part).rglob("*") if path.suffix in (".c", ".h", ".def")]
    assert sources
    faults = [
        f"{path.relative_to(ROOT)} includes {header}: {reason}"
        for path in sources
        for header in INCLUDE.findall(path.read_text())
        if (reason := fault(path.relative_to(ROOT), header))
    ]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("client/lib/job.c", "cache/store.h"),
        ("proto/wire.c", "server/log.h"),
        ("cache/store.c", "compiler/driver/driver.h"),
        ("compiler/ir/ir.c", "proto/status.h"),
        ("compiler/ir/ir.c", "sqlite3.h"),
        ("compiler/passes/fold.c", "compiler/tf/tf.h"),
        ("compiler/tflite/write.c", "compiler/tf/tf.h"),
        ("compiler/tflite/write.c", "../tf/tf.h"),
        ("server/jobs.c", "compiler/tflite/tflite.h"),
    ],
)
def test_a_wrong_way_include_is_found(source, header):
    assert fault(source, header)
