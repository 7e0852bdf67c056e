#!/usr/bin/env bash
# The steps of action.yml.
# usage: action.sh identify|install|compile
set -euo pipefail
source_folder=$(realpath "$(dirname "$(realpath "$0")")/../..")
tool=$RUNNER_TEMP/smelt-tool

# A smelt that is already on PATH is used as it is. Otherwise it is built from the sources beside this action.
step_identify() {
    if command -v smelt >/dev/null; then
        echo needed=false >>"$GITHUB_OUTPUT"
        return
    fi
    cd "$source_folder"
    local sources
    sources=$({
        uname -m
        cat /etc/os-release
        find CMakeLists.txt cache client cmake compiler proto server -type f -print0 | sort -z | xargs -0 sha256sum
    } | sha256sum)
    printf 'needed=true\nsources=%s\n' "${sources%% *}" >>"$GITHUB_OUTPUT"
}

step_install() {
    if [[ ! -x $tool/bin/smelt ]]; then
        cd "$source_folder"
        source deploy/setup.sh
        install_packages build
        build "$RUNNER_TEMP/smelt-build"
        cmake --install "$RUNNER_TEMP/smelt-build" --prefix "$tool"
        cmake --install "$RUNNER_TEMP/smelt-build" --prefix "$tool" --component libraries
    fi
    echo "$tool/bin" >>"$GITHUB_PATH"
}

# Prints the lines that are not blank, without the space around them.
lines_of() {
    sed -E 's/^[[:space:]]+|[[:space:]]+$//g; /^$/d' <<<"$1"
}

step_compile() {
    local models=() flags pattern results status=0 IFS=$'\n'
    mapfile -t flags < <(lines_of "$INPUT_FLAGS")
    shopt -s globstar
    while read -r pattern; do
        if [[ -e $pattern ]]; then
            models+=("$pattern")
        else
            # shellcheck disable=SC2206 # A pattern is to be expanded; one that matches nothing gets smelt's error.
            models+=($pattern)
        fi
    done < <(lines_of "$INPUT_MODELS")

    export SMELT_CACHE_DIR=$RUNNER_TEMP/smelt-cache
    results=$(mktemp "$RUNNER_TEMP/smelt-XXXXXXXXXX.jsonl")
    echo "results=$results" >>"$GITHUB_OUTPUT"
    # Messages quote names from the models, which must not pass for commands to the runner.
    echo "::stop-commands::${results##*/}"
    {
        smelt compile "${flags[@]}" --output-dir "$INPUT_OUTPUT_DIR" --json -- "${models[@]}" >"$results"
    } 2>&1 || status=$?
    echo "::${results##*/}::"
    # The database is whole once the daemon has gone. A shared daemon has its own cache, and is not ours to stop.
    if [[ ! ${SMELT_SERVER-} ]]; then
        smelt stop
        if grep -q '^{"job": "[^{]*"cache": "miss"' "$results"; then
            echo "new=${results##*/}" >>"$GITHUB_OUTPUT"
        fi
    fi
    echo "$(grep -c '^{[^{]*"cache": "hit"' "$results") of ${#models[@]} models came from the cache."
    return $status
}

"step_$1"
