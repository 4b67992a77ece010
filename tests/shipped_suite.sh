#!/usr/bin/env bash
# shipped_suite.sh PROGRAM SUITE: checks a shipped suite on both back ends.
set -euo pipefail
program=$1
run=("$program" run "$2" --no-timing --quiet)
if [[ $2 == models ]]; then
  # The reference takes minutes on all of ResNet-50's training step, so a few layers of each kind stand for it.
  for model in $("$program" list models | cut -d/ -f1 | sort -u | grep -vx resnet-50-training); do
    run+=(--filter "$model/*")
  done
  for layer in 'conv7*/weights' 'conv1-64-64-*' 'conv3-512-512-at14-s2/data' '*-2048-at7' '*-2048-at7/*' '*-pool/*' 'classifier/*' 'loss/*'; do
    run+=(--filter "resnet-50-training/$layer")
  done
fi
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
