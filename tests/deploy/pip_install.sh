#!/usr/bin/env bash
# Installs the Python package in three ways, from a copy of the checkout into clean environments, and uses each
# after the copy has gone. With ccache only the first of the builds compiles.
# usage: tests/deploy/pip_install.sh
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
source deploy/setup.sh
install_packages build test ci
root=$PWD
work=$(mktemp -d)
ways=(folder wheel git)

clean_up() {
    for way in "${ways[@]}"; do
        [[ ! -x $work/$way/bin/smelt ]] || SMELT_SERVER='' SMELT_CACHE_DIR=$work/cache-$way "$work/$way/bin/smelt" stop
    done
    rm -rf "$work"
}
trap clean_up EXIT

mkdir "$work/source" "$work/tmp"
git -c safe.directory="$root" ls-files -z --cached --others --exclude-standard |
    tar --create --null --ignore-failed-read --files-from - | tar --extract --directory "$work/source"
git -C "$work/source" init --quiet
git -C "$work/source" add --all
git -C "$work/source" -c user.name=test -c user.email=test@example.invalid commit --quiet --message Copy

# pip clones into TMPDIR. Under CCACHE_BASEDIR, paths in the clone hash as those in the copy do.
export TMPDIR=$work/tmp CMAKE_C_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$work CCACHE_NOHASHDIR=1
export CCACHE_DIR=${CCACHE_DIR:-$root/.deps/ccache} PIP_DISABLE_PIP_VERSION_CHECK=1
if [[ -d .deps/nng ]]; then
    export SMELT_NNG_ROOT=${SMELT_NNG_ROOT:-$root/.deps/nng}
fi
unset PYTHONPATH

cd "$work"
for way in "${ways[@]}"; do
    "${PYTHON:-python3}" -m venv "$way"
done
step "pip install ."
(cd source && ../folder/bin/pip install --quiet .)
step "pip wheel, and pip install of the wheel, $SECONDS s in"
wheel/bin/pip wheel --quiet --no-deps --wheel-dir dist ./source
wheel/bin/pip install --quiet dist/smelt_client-*.whl
ls -l dist
step "pip install git+file://, $SECONDS s in"
git/bin/pip install --quiet "git+file://$work/source"
rm -rf source

for way in "${ways[@]}"; do
    step "Using the copy from the $way"
    env -i PATH=/usr/bin:/bin SMELT_CACHE_DIR="$work/cache-$way" \
        "$way/bin/python" "$root/tests/deploy/use_python_package.py" "$root/tests/models"
done
step "Passed in $SECONDS s"
