#!/usr/bin/env bash
# Installs what is missing, builds smelt and times it beside TensorFlow's converter. Takes --help.
set -euo pipefail
caller=$PWD
cd "$(dirname "$(realpath "$0")")/../.."
source deploy/setup.sh

install_packages build test bench
use_python tests/requirements.txt
build "${SMELT_BUILD_DIR:-build}"

export PYTHONPATH=$PWD
cd "$caller"
python -m tests.bench.compare "$@"
