#!/usr/bin/env bash
# Tries deploy/ on real Bazel, Slurm, kube-apiserver and systemd-analyze, in a network namespace.
# Installs what is missing. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
source deploy/setup.sh

install_packages build test deploy
use_python tests/requirements.txt
if [[ ! -x .deps/engines/bin/kubectl ]]; then
    command -v micromamba >/dev/null || fail "Bazel and Kubernetes come from conda-forge: install micromamba"
    step "Installing Bazel and Kubernetes into .deps/engines"
    micromamba create --yes --quiet --prefix "$PWD/.deps/engines" --override-channels --channel conda-forge \
        bazel=9.0 etcd=3.4 kubernetes-client=1.34 kubernetes-server=1.34
fi
build "${SMELT_BUILD_DIR:-build}"
PATH=$PATH:/usr/sbin python -m tests.deploy "$@"
