#!/usr/bin/env bash
# Checks the report's page and the VS Code extension. Installs what it needs, but for Node.js 20.19 or later.
# usage: tests/browser/run.sh [lint] [report] [editor]
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
source deploy/setup.sh

CODE_SERVER_VERSION=4.114.0

use_node_packages() {
    command -v npm >/dev/null || fail "this needs Node.js 20.19 or later, with npm"
    if ! cmp -s package-lock.json node_modules/.installed-lock.json; then
        step "Installing package-lock.json into node_modules"
        npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
        cp package-lock.json node_modules/.installed-lock.json
    fi
}

use_browser() {
    install_packages build browser
    build "${SMELT_BUILD_DIR:-build}"
}

part_lint() {
    npm run --silent lint
}

part_report() {
    use_browser
    node --test --test-reporter=spec tests/browser/report.test.mjs
}

part_editor() {
    use_browser
    if [[ ! ${CODE_SERVER:-} && ! -x .deps/code-server/bin/code-server ]]; then
        local conda
        conda=$(command -v micromamba || command -v mamba || command -v conda) ||
            fail "code-server comes from conda-forge: install micromamba, or set CODE_SERVER to the program"
        step "Installing code-server into .deps/code-server"
        "$conda" create --yes --quiet --prefix "$PWD/.deps/code-server" --override-channels --channel conda-forge \
            "code-server=$CODE_SERVER_VERSION" >/dev/null
    fi
    npm run --silent package --workspace client/vscode
    node --test --test-reporter=spec tests/browser/editor.test.mjs
}

(($#)) || set -- lint report editor
for part; do
    declare -F "part_$part" >/dev/null || fail "there is no part '$part', only: lint report editor"
done
use_node_packages
for part; do
    step "Part $part"
    "part_$part"
done
