#!/usr/bin/env bash
# Installs what is missing, builds smelt in $SMELT_BUILD_DIR (default: build) and runs the tests.
# With arguments, runs only pytest, and passes them on.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."
source deploy/setup.sh

export SMELT_BUILD_DIR=${SMELT_BUILD_DIR:-build}
install_packages build test
use_python tests/requirements.txt
build "$SMELT_BUILD_DIR" -DSMELT_TESTS=ON

if (($# == 0)); then
    step "Unit tests"
    ctest --test-dir "$SMELT_BUILD_DIR" --parallel "$(nproc)" --output-on-failure --no-tests=error
    set -- --numprocesses auto --maxprocesses 8 --dist worksteal
fi
step "Python tests (the first run of the sweep spends a few minutes in TensorFlow)"
python -m pytest --quiet "$@"
