"""The packages that cpack makes of the build, unpacked outside the checkout."""

import subprocess
from pathlib import Path

from tests.support.paths import BUILD


def make_package(generator: str, folder: Path) -> Path:
    command = ["cpack", "--config", str(BUILD / "CPackConfig.cmake"), "-G", generator, "-B", str(folder)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return next(path for path in folder.glob("smelt*") if path.is_file())


def unpack_tarball(folder: Path) -> Path:
    """Returns the folder that holds bin/."""
    tarball = make_package("TGZ", folder / "package")
    prefix = folder / "smelt é"
    prefix.mkdir()
    subprocess.run(["tar", "--extract", "--strip-components=1", "--file", tarball], cwd=prefix, check=True)
    return prefix
