import secrets
import subprocess

import pytest

from tests.support.daemon import wait_until
from tests.support.paths import ROOT

PROGRAMS = ROOT / ".deps" / "engines" / "bin"


@pytest.fixture
def kubectl(serve, tmp_path):
    token = secrets.token_hex()
    (tmp_path / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", tmp_path / "key.pem", "2048"], check=True)
    serve(PROGRAMS / "etcd", "--data-dir=etcd")  # listens on localhost unless told otherwise
    serve(
        PROGRAMS / "kube-apiserver",
        *(
            "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
        ),
        *("--endpoint-reconciler-type=none", "--cert-dir=certs", "--token-auth-file=tokens.csv"),
        *("--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem"),
        *("--service-account-issuer=local", "--service-cluster-ip-range=127.1.0.0/24"),
    )
    access = ["--server=https://127.0.0.1:6443", f"--token={token}", "--kubeconfig=/dev/null"]
    access += [f"--certificate-authority={tmp_path}/certs/apiserver.crt", f"--cache-dir={tmp_path}/kubectl"]

    def run(*arguments, **options):
        command = [PROGRAMS / "kubectl", *access, *arguments]
        return subprocess.run(command, capture_output=True, text=True, **options)

    wait_until(lambda: run("get", "namespace", "default").returncode == 0)
    return run


def test_the_manifests_pass_strict_validation_and_the_restricted_profile(kubectl):
    label = "pod-security.kubernetes.io/warn=restricted"
    assert kubectl("label", "namespace", "default", label).returncode == 0
    manifests = kubectl("kustomize", ROOT / "deploy" / "kubernetes").stdout

    def apply(text):
        return kubectl("apply", "--validate=strict", "--warnings-as-errors", "--filename=-", input=text)

    done = apply(manifests)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(" created\n") == 4
    assert "unknown field" in apply(manifests.replace("readinessProbe", "readyProbe")).stderr
