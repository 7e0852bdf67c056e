#!/usr/bin/env bash
# Installs what is missing, builds smelt and times it beside another tool. Each benchmark takes --help.
# usage: tests/bench/run.sh [goals|c|tuned|scaling|quantized] [ARGUMENT...]
set -euo pipefail
caller=$PWD
cd "$(dirname "$(realpath "$0")")/../.."
source deploy/setup.sh

# onnx2tf pins its own versions of our packages, and needs Python 3.12.
prepare_goals() {
    local folder=$PWD/.deps/onnx2tf
    if [[ ! -x $folder/bin/onnx2tf ]]; then
        if python3 -c 'import sys; sys.exit(sys.version_info < (3, 12))'; then
            python3 -m venv "$folder"
        else
            command -v micromamba >/dev/null || fail "onnx2tf needs Python 3.12; install that or micromamba"
            micromamba create --yes --quiet --prefix "$folder" --channel conda-forge python=3.12 pip
        fi
        "$folder/bin/pip" install --quiet onnx2tf==2.6.9
    fi
    (VENV=torch use_python tests/hub/requirements.txt && python -m tests.bench.onnx_models .deps/bench-onnx)
    use_python tests/requirements.txt
    module=goals
}

# emx-onnx-cgen pins its own version of onnx.
prepare_c() {
    (VENV=emx use_python tests/bench/emx-requirements.txt)
    VENV=torch use_python tests/hub/requirements.txt
    module=compare_c
}

prepare_scaling() {
    use_python tests/requirements.txt
    module=scaling
}

prepare_tuned() {
    use_python tests/requirements.txt
    module=compare_tuned
}

prepare_quantized() {
    VENV=quantized use_python tests/requirements.txt tests/bench/quantized-requirements.txt
    export HF_HUB_DISABLE_TELEMETRY=1 ORT_DISABLE_TELEMETRY=1
    module=compare_quantized
}

benchmark=goals
if [[ ${1:-} == tensorflow || ${1:-} == onnx ]]; then
    set -- --only cold "${@:2}"
elif declare -F "prepare_${1:-}" >/dev/null; then
    benchmark=$1
    shift
fi
install_packages build test bench
"prepare_$benchmark"
build "${SMELT_BUILD_DIR:-build}" -DSMELT_TESTS=ON

export PYTHONPATH=$PWD
cd "$caller"
python -m "tests.bench.$module" "$@"
