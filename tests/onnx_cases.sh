#!/usr/bin/env bash
# onnx_cases.sh PROGRAM: the ONNX project's own test cases must agree with the reference.
set -euo pipefail
program=$1
data=${ONNX_TESTDATA:-/usr/share/libonnx-testdata/data}
[[ -d $data ]] || { echo "skipped: no $data; install libonnx-testdata" && exit 77; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for folder in node pytorch-converted; do
  "$program" import "$data/$folder" --out "$work/suites/$folder.json" >/dev/null
done
"$program" run "$work/suites" --backend recorded,openmp --strict --no-timing --quiet --json "$work/results.json" \
  --known-issues "$(dirname "$0")/import/onnx-testdata.json"
agreeing=$(grep -c '"backend":"recorded",.*"status":"pass"' "$work/results.json")
echo "$agreeing cases agree"
((agreeing >= 700))
# Y has 30 elements there, and Mean and InvStdDev 2 each.
grep -q '"case":"test_layer_normalization_3d_axis1_epsilon",.*"elements":34,' "$work/results.json"
