import getpass
import json
import shutil
import socket
import subprocess

import pytest

from tests.support.cases import Case
from tests.support.daemon import wait_until
from tests.support.paths import MODELS

SETTINGS = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/none
CredType=cred/none
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES State=UP
"""


@pytest.fixture
def cluster(serve, smelt, tmp_path):
    """The environment of a login node."""
    settings = tmp_path / "slurm.conf"
    settings.write_text(SETTINGS.format(host=socket.gethostname(), user=getpass.getuser(), folder=tmp_path))
    env = smelt.env | {"SLURM_CONF": str(settings)}
    serve("slurmctld", "-D", env=env)
    serve("slurmd", "-D", "-N", "node", env=env)
    wait_until(lambda: b"idle " in subprocess.run(["sinfo"], env=env, capture_output=True).stdout)
    return env


def test_a_zoo_with_one_bad_model(installed, cluster, tmp_path):
    zoo, out = tmp_path / "the zoo", tmp_path / "out 100%"
    cases = {"vision/net é.v2": Case(MODELS / "convnet"), "dense": Case(MODELS / "dense")}
    for name, case in cases.items():
        shutil.copytree(case.model, zoo / name)
    (zoo / "broken.ONNX").write_text("no model")

    command = [
        installed / "bin/smelt-slurm",
        zoo,
        out,
        "--tasks=2",
        "--sbatch=--time=5",
        "--",
        "--check-each",
    ]
    done = subprocess.run(command, env=cluster, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout.split(";")[0]) == (1, "2 converted (0 from the cache), 1 failed")
    assert f"{zoo}/broken.ONNX: this is not" in done.stderr
    summary = [json.loads(line) for line in (out / "summary.jsonl").read_text().splitlines()]
    assert [report["status"] for report in summary] == ["rejected", "ok", "ok"]
    for name, case in cases.items():
        case.check(out / f"{name}.tflite")

    command = [installed / "bin/smelt-slurm", zoo, out, "--sbatch=--partition=none"]
    refused = subprocess.run(command, env=cluster, capture_output=True, text=True, timeout=300)
    assert (refused.returncode, "invalid partition" in refused.stderr.lower()) == (3, True)
