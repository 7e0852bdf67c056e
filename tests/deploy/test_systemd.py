import subprocess

from tests.support.paths import ROOT, SMELTD

FOLDER = ROOT / "deploy" / "systemd"


def analyze(text, tmp_path, *arguments):
    unit = tmp_path / "smeltd.service"
    unit.write_text(text.replace("/usr/bin/smeltd", str(SMELTD)))
    return subprocess.run(["systemd-analyze", *arguments, unit], capture_output=True, text=True)


def test_the_unit_is_valid(tmp_path):
    text = (FOLDER / "smeltd.service").read_text()
    verify = ["verify", "--recursive-errors=no", "--man=no"]
    done = analyze(text, tmp_path, *verify)
    assert (done.returncode, done.stderr) == (0, "")
    assert analyze(text.replace("DynamicUser", "DynamicUsr"), tmp_path, *verify).returncode != 0


def test_the_unit_has_an_exposure_of_at_most_1_5(tmp_path):
    done = analyze(
        (FOLDER / "smeltd.service").read_text(), tmp_path, "security", "--offline=yes", "--threshold=15"
    )
    assert done.returncode == 0, done.stdout


def test_the_config_file_is_valid():
    subprocess.run([SMELTD, "--config", FOLDER / "smeltd.conf", "--check-config"], check=True)
