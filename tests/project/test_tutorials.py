"""Runs the blocks marked `sh tutorial` in the manual, and looks for the lines marked `text output`."""

import re
import subprocess

import pytest

from tests.support.paths import BUILD, ROOT

STEP = re.compile(
    r"^```sh tutorial\n(.*?)^```\n(?:\s*^```text output\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL
)
END_OF_STEP = "\x1e"
PAGES = [page for page in sorted(ROOT.glob("docs/**/*.md")) if STEP.search(page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_commands_run_and_print_what_the_page_shows(page, smelt, tmp_path):
    steps = STEP.findall(page.read_text())
    is_sanitized = "SMELT_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()
    if is_sanitized and any(re.search("-lsmelt-ir|from smelt import ir", commands) for commands, _ in steps):
        pytest.skip("a plain program cannot load a sanitized library")
    script = "".join(f"{commands}printf '{END_OF_STEP}'\n" for commands, _ in steps)
    places = {"SMELT_SOURCE": str(ROOT), "SMELT_BUILD": str(BUILD)}
    env = smelt.env | places | {"PATH": f"{BUILD / 'bin'}:{smelt.env['PATH']}"}
    # A file, since a daemon that a failed step leaves behind would hold a pipe open.
    log = smelt.folder / "tutorial.log"
    with log.open("w") as out:
        done = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, env=env, stdout=out, stderr=out, timeout=600
        )
    printed = log.read_text(errors="replace")
    assert done.returncode == 0, printed
    for (commands, shown), output in zip(steps, printed.split(END_OF_STEP)[:-1], strict=True):
        missing = [line for line in shown.splitlines() if line.strip() not in output]
        assert not missing, f"{commands}printed:\n{output}"
