#!/usr/bin/env bash
# Runs each libFuzzer target from the seeds, one to a line, in tests/fuzz/seeds.txt.
#
# usage: scripts/checks/fuzz.sh [SECONDS_EACH]
set -euo pipefail
# shellcheck source=scripts/checks/common.sh
. "$(dirname "$0")/common.sh"

install_packages clang libclang-rt-dev
say "building the fuzzers"
cmake --preset fuzz >/dev/null
cmake --build --preset fuzz

# usage: fuzz SECONDS TARGET
fuzz() {
  local corpus=build/fuzz/corpus/$2 count=0 seed
  mkdir -p "$corpus"
  while IFS= read -r seed; do
    count=$((count + 1))
    printf %b "$seed" >"$corpus/seed$count"
  done <tests/fuzz/seeds.txt
  FUZZ_TARGET=$2 build/fuzz/fuzzers -seed=1 -max_total_time="$1" -artifact_prefix=build/fuzz/ "$corpus" \
    2>"$corpus.log" || {
    tail -n 60 "$corpus.log" >&2
    return 1
  }
  echo "$2: $(tail -n 1 "$corpus.log")"
}
export -f fuzz

say "fuzzing"
build/fuzz/fuzzers | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$@"' bash "${1:-5}"
