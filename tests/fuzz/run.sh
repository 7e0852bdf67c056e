#!/usr/bin/env bash
# Fuzzes each parser with libFuzzer, under ASan and UBSan. Installs what it needs.
# usage: tests/fuzz/run.sh SECONDS [TARGET...]
# Runs go on from the corpus in build-fuzz/corpus, and an input that shows a fault is left in build-fuzz/found.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
source deploy/setup.sh

[[ ${1:-} =~ ^[1-9][0-9]*$ ]] || fail "usage: tests/fuzz/run.sh SECONDS [TARGET...]"
seconds=$1
shift
folder=build-fuzz
fuzzer=$folder/tests/smelt_fuzzer

install_packages build test fuzz
use_python tests/requirements.txt
build build -DSMELT_TESTS=ON

step "Building in $folder"
# The arena asks for GCC's macro. What a hash map does follows from addresses, which would make runs differ.
# Without PIE, the sanitizers of older Clangs start on kernels that randomise many bits of an address.
mkdir -p $folder
printf 'src:*/support/map.c\n' >$folder/not-covered
flags="-fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth -fsanitize-coverage-ignorelist=$PWD/$folder/not-covered"
flags+=" -D__SANITIZE_ADDRESS__ -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"
CC=clang cmake --log-level=WARNING -G Ninja -S . -B $folder -DSMELT_TESTS=ON -DSMELT_SANITIZE=address,undefined \
    -DCMAKE_C_FLAGS="$flags" -DCMAKE_EXE_LINKER_FLAGS=-no-pie -DSMELT_FETCH_NNG=OFF
cmake --build $folder --target smelt_fuzzer --parallel "$(nproc)"

mapfile -t all < <($fuzzer --list)
(($#)) || set -- "${all[@]}"
for target; do
    [[ " ${all[*]} " == *" $target "* ]] || fail "there is no target '$target', only: ${all[*]}"
done

step "Making seeds of our own models and tests"
rm -rf $folder/seeds
python -m tests.fuzz.seeds $folder/seeds

fuzz() {
    local target=$1 corpus=$folder/corpus/$1 log=$folder/$1.log
    mkdir -p "$corpus" $folder/found
    if UBSAN_OPTIONS=print_stacktrace=1 $fuzzer "--$target" -max_total_time="$seconds" -seed="${SMELT_FUZZ_SEED:-1}" \
        -max_len=65536 -len_control=100 -timeout=120 -reload=0 -artifact_prefix="$folder/found/$target-" \
        -seed_inputs="@$folder/seeds/$target.list" "$corpus" >"$log" 2>&1; then
        printf '%-14s %s\n' "$target" "$(grep '^Done' "$log")"
    else
        tail -n 80 "$log"
        echo "$target: a finding; the whole log is $log"
        return 1
    fi
}

step "Fuzzing for $seconds s each"
export -f fuzz
export folder fuzzer seconds
# shellcheck disable=SC2016 # The inner shell expands it.
printf '%s\n' "$@" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$1"' - || fail "the fuzzers found a fault"
