#!/bin/sh
# usage: compile.sh SMELT ARGUMENT...
# One action, with a daemon and a cache of its own, so that it depends on its inputs alone.
set -eu
smelt=$1
shift
SMELT_CACHE_DIR=$(mktemp -d)
export SMELT_CACHE_DIR
trap '"$smelt" stop >/dev/null; rm -r "$SMELT_CACHE_DIR"' EXIT
"$smelt" compile "$@" --no-snapshots >/dev/null
