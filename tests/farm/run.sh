#!/usr/bin/env bash
# Tries three daemons behind HAProxy, on MinIO and on nginx, in a network namespace.
# Installs what is missing. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
source deploy/setup.sh

install_packages build test farm
use_python tests/requirements.txt
if [[ ! -x .deps/minio/bin/minio ]]; then
    command -v micromamba >/dev/null || fail "MinIO comes from conda-forge: install micromamba"
    step "Installing MinIO into .deps/minio"
    micromamba create --yes --quiet --prefix "$PWD/.deps/minio" --override-channels --channel conda-forge \
        minio-server=2025.01
fi
build "${SMELT_BUILD_DIR:-build}"
PATH=$PATH:/usr/sbin python -m tests.farm "$@"
