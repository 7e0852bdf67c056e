# shellcheck shell=bash
# Functions that the quick start, the tests, the benchmark and CI share. Source it from the project's root.

step() {
    printf '\n== %s\n' "$*"
}

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

apt_get() {
    local as_root=()
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "this needs root or sudo: apt-get $*"
        as_root=(sudo)
    fi
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" </dev/null
}

any_installed() {
    [[ $(dpkg-query --show --showformat '<${db:Status-Status}>' "$@" 2>/dev/null) == *'<installed>'* ]]
}

first_available() {
    local package
    for package; do
        if [[ $(LC_ALL=C apt-cache policy "$package") == *'Candidate: '[0-9]* ]]; then
            echo "$package"
            return
        fi
    done
    return 1
}

# Each argument is a line of packages.txt without its group. Needs root only if something is missing.
install_missing() {
    local line names package updated=false chosen=()
    for line; do
        read -ra names <<<"${line%\?}"
        if any_installed "${names[@]}"; then
            continue
        elif [[ $line == *\? ]] && ! first_available "${names[@]}" >/dev/null; then
            echo "This distribution has no ${names[*]}; the checks that need it will be skipped."
            continue
        fi
        if ! $updated; then
            apt_get update || echo "warning: apt-get update failed; trying the package lists at hand" >&2
            updated=true
        fi
        package=$(first_available "${names[@]}") ||
            fail "no source of packages has ${names[*]}. On Ubuntu, enable 'universe'."
        chosen+=("$package")
    done
    if ((${#chosen[@]})); then
        step "Installing ${chosen[*]}"
        apt_get install --yes --no-install-recommends "${chosen[@]}" >/dev/null
    fi
}

# usage: install_packages GROUP...
install_packages() {
    local group packages lines=()
    while read -r group packages; do
        if [[ $group && " $* " == *" $group "* ]]; then
            lines+=("$packages")
        fi
    done <deploy/packages.txt
    if command -v apt-get >/dev/null; then
        install_missing "${lines[@]}"
    else
        echo "This is not Debian or Ubuntu: see to it that you have what deploy/packages.txt lists for: $*"
    fi
}

# Puts first on PATH a Python that has the packages of the given requirements files.
# VENV names another environment, for packages whose versions clash with those of the tests.
use_python() {
    local venv=$PWD/.deps/${VENV:-venv} python=/usr/bin/python3 requirements installed
    if [[ ! -x $venv/bin/pip ]]; then
        if ! $python -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            install_missing python3.11-venv
            python=python3.11
        fi
        $python -m venv --clear "$venv"
    fi
    for requirements; do
        installed=$venv/${requirements//\//-}
        if ! cmp -s "$requirements" "$installed"; then
            step "Installing $requirements into .deps/${VENV:-venv}"
            "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements"
            cp "$requirements" "$installed"
        fi
    done
    PATH=$venv/bin:$PATH
}

# usage: build FOLDER [CMAKE_OPTION...]
build() {
    step "Building in $1"
    CMAKE_GENERATOR=Ninja cmake --log-level=NOTICE -S . -B "$@"
    cmake --build "$1" --parallel "$(nproc)"
}
