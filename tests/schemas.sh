#!/usr/bin/env bash
# schemas.sh PROGRAM_FOLDER PROJECT: real files must fit the published schemas, and wrong ones must not.
set -euo pipefail
PATH=$1:$PATH
project=$2
python=/usr/bin/python3
$python -c 'import jsonschema' 2>/dev/null || { echo "skipped: install python3-jsonschema" && exit 77; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fits() {
  local schema=$1 instances=()
  shift
  for file; do instances+=(--instance "$file"); done
  $python -W ignore -m jsonschema --error-format '{error.json_path}: {error.message:.200}
' "${instances[@]}" "$project/schemas/$schema.schema.json"
}

refuses() {
  echo "$2" >wrong.json
  if fits "$1" wrong.json 2>/dev/null; then echo "the $1 schema takes $2" && exit 1; fi
}

exits_1() { "$@" >/dev/null || (($? == 1)); }

cat >small.json <<'END'
{"name": "r$n", "layer": "relu", "calls": 2, "matrix": {"n": [2, 3]}, "inputs": [{"shape": ["$n", 5]}]}
END
quick=(--repetitions 2 --sample-ms 0.1)
exits_1 ulpbench_faulty run small.json --backend openmp,wrong,segfaults,recorded --threads 1,2 "${quick[@]}" \
  --diagnose --save-failures bugs --json failures.json
ulpbench_faulty run small.json --backend openmp,segfaults,wrong --filter r2 --no-timing --baseline failures.json \
  --json gated.json >/dev/null
for shard in 1 2; do ulpbench run small.json --shard $shard/2 --no-timing --json shard$shard.json >/dev/null; done
ulpbench merge shard1.json shard2.json --out merged.json
ulpbench run transformer-block --backend openmp --fallback onednn "${quick[@]}" --json graph.json >/dev/null
ulpbench sweep exp --dtype f16 --backend openmp --json sweep.json >/dev/null
ulpbench import 'benchdnn --conv --dt=u8:s8:u8 --attr-scales=wei:per_oc --attr-post-ops=relu ic8ih5oc8kh3' --out imported.json
ulpbench import 'benchdnn --conv --dir=BWD_D,BWD_WB ic8ih5oc8kh3' --out gradients.json

fits results failures.json gated.json shard1.json merged.json graph.json sweep.json bugs/*/failure.json "$project"/results/baseline*.json
# JSON Schema knows no comments.
mkdir shipped
find "$project/suites" -name '*.json' -not -path '*/known-issues/*' | while read -r file; do
  sed '\|^ *//|d' "$file" >"shipped/${file##*/}"
done
fits suite shipped/*.json small.json imported.json gradients.json bugs/*/case.json

refuses suite '{"cases": [{"layer": "relu", "inputs": [{"shap": [1]}]}]}'
refuses suite '{"layer": "relu", "inputs": [{"shape": [-1]}]}'
refuses suite '{"layer": "relu", "inputs": [{"shape": [1]}], "backward": {"gradients": [{}]}}'
refuses suite '{"version": 2, "cases": [{"layer": "relu", "inputs": [{"shape": [1]}]}]}'
refuses results "$(sed 's/"status":"pass"/"status":"fine"/' merged.json)"
refuses results "$(sed 's/"median_ns":/"median":/' graph.json)"
