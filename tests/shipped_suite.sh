#!/usr/bin/env bash
# shipped_suite.sh PROGRAM SUITE: checks a shipped suite on both back ends.
set -euo pipefail
program=$1
run=("$program" run "$2" --no-timing --quiet)
results=$(mktemp)
trap 'rm -f "$results"' EXIT

# The OpenMP back end has no excuses: every row is a pass.
"${run[@]}" --backend openmp --strict --json "$results"
grep -q '"unsupported": 0,' "$results"
grep -q '"xfail": 0,' "$results"

# oneDNN is held to its manifest at AVX2, where each entry has been seen. Without it, only an error fails.
if [[ $("$program" info --backend openmp) == *"instruction sets:"*" avx2"* ]]; then
  "${run[@]}" --backend onednn --isa avx2 --strict --no-save
else
  : >"$results"
  "${run[@]}" --backend onednn --json "$results" || echo "not failing: oneDNN's faults on this CPU are not catalogued"
  grep -q '"complete": true,' "$results"
  grep -q '"error": 0,' "$results"
fi
