#!/usr/bin/env bash
# Converts trained models from Hugging Face and compares them, in LiteRT, with onnxruntime.
# It downloads PyTorch and about 1 GB of models. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
source deploy/setup.sh

install_packages build test
VENV=torch use_python tests/hub/requirements.txt
build "${SMELT_BUILD_DIR:-build}"
HF_HUB_DISABLE_TELEMETRY=1 ORT_DISABLE_TELEMETRY=1 python -m pytest tests/hub/check_models.py "$@"
