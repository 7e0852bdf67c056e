#!/usr/bin/env bash
# Installs what is missing, builds smelt, compiles a model twice and shows its passes.
set -euo pipefail

if (($# > 1)) || [[ ${1:-} == -* ]]; then
    echo "usage: deploy/quickstart.sh [MODEL]    MODEL is a SavedModel folder or a GraphDef file" >&2
    exit 2
fi
root=$(dirname "$(realpath "$0")")/..
model=$(realpath --canonicalize-existing "${1:-$root/tests/models/convnet/model}")
cd "$root"
source deploy/setup.sh

install_packages build
build build

smelt=build/bin/smelt
artifact=build/quickstart.tflite
step "Compiling $model"
$smelt compile "$model" -o $artifact --no-cache
step "Compiling it again, from the cache"
$smelt compile "$model" -o $artifact

job=$($smelt compile "$model" --target tflite --detach)
job=${job:0:12}
step "The passes of job $job"
$smelt trace "$job"

cat <<END

The artifact is $PWD/$artifact. From $PWD, try:
  $smelt ir $job --after last
  $smelt diff $job canonicalize
  $smelt stop
END
