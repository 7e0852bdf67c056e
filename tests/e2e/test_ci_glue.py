"""The shell code of the GitHub Action and the GitLab template, with a copied folder for their caches."""

import json
import os
import re
import shutil
import subprocess

from tests.support.cases import Case
from tests.support.paths import BUILD, MODELS, ROOT

PATH = f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}"


def carry_over(cache, new_place):
    """As a CI system does: an archive of the files, opened on another machine."""
    assert not [path for path in cache.rglob("*") if path.is_socket()], "the daemon is still running"
    shutil.copytree(cache, new_place, copy_function=shutil.copyfile)


def test_the_action_keeps_the_cache(smelt, tmp_path):
    shutil.copytree(MODELS / "dense" / "model", tmp_path / "my models" / "dense")
    shutil.copy(MODELS / "add" / "add.pbtxt", tmp_path / "my models")

    def step(name, runner, status=0, models="my models/*.pbtxt\r\n\n  my models/dense\n"):
        (tmp_path / runner).mkdir(exist_ok=True)
        outputs = tmp_path / runner / "outputs"
        outputs.write_text("")
        env = {"PATH": PATH, "RUNNER_TEMP": str(tmp_path / runner), "GITHUB_OUTPUT": str(outputs)}
        env |= {
            "INPUT_MODELS": models,
            "INPUT_OUTPUT_DIR": f"{runner}/out",
            "INPUT_FLAGS": "--check-each\n--target=tflite",
        }
        script = ROOT / "deploy" / "github" / "action.sh"
        done = subprocess.run(
            [script, name], cwd=tmp_path, env=smelt.env | env, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return dict(line.split("=", 1) for line in outputs.read_text().splitlines()), done.stdout

    assert step("identify", "first")[0] == {"needed": "false"}
    assert "new" in step("compile", "first")[0]
    carry_over(tmp_path / "first" / "smelt-cache", tmp_path / "second" / "smelt-cache")
    outputs, log = step("compile", "second")
    assert "new" not in outputs
    assert "2 of 2 models came from the cache" in log
    with open(outputs["results"]) as results:
        assert [json.loads(line)["output"] for line in results] == [
            "second/out/add.tflite",
            "second/out/dense.tflite",
        ]
    Case(MODELS / "dense").check(tmp_path / "second" / "out" / "dense.tflite")
    assert "$(absent)/*.onnx" in step("compile", "second", 2, "$(absent)/*.onnx")[1]


def test_the_gitlab_template_keeps_the_cache(smelt, tmp_path):
    template = (ROOT / "deploy" / "gitlab" / "smelt.yml").read_text()
    variables = re.findall(r"^    (SMELT_\w+): (.*)", template, re.MULTILINE)
    before, after = re.findall(r"_script:\n.*#.*\n    - (.*)", template)
    (kept,) = re.findall(r"paths:\n +- (.*)", template)
    lines = [
        *(f'export {name}="{value}"' for name, value in variables),
        before,
        'smelt compile "$1" -o a.tflite',
        after,
    ]

    def job(name):
        (tmp_path / name).mkdir(exist_ok=True)
        env = smelt.env | {"PATH": PATH, "CI_PROJECT_DIR": str(tmp_path / name)}
        command = ["sh", "-ec", "\n".join(lines), "sh", MODELS / "add" / "add.pbtxt"]
        return subprocess.check_output(command, cwd=tmp_path / name, env=env, text=True, umask=0)

    assert "cache miss" in job("first")
    carry_over(tmp_path / "first" / kept, tmp_path / "second" / kept)
    assert "cache hit" in job("second")
