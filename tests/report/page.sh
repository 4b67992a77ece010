#!/usr/bin/env bash
# page.sh PROGRAM_FOLDER: opens reports in headless Chromium, where probe.js uses them as a reader would.
set -euo pipefail
PATH=$1:$PATH
probe=$(dirname "$(readlink -f "$0")")/probe.js
browser=${CHROMIUM:-$(type -P chromium || true)}
[[ -n $browser ]] || { echo "skipped: install chromium, or set CHROMIUM" && exit 77; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# expect PAGE TEXT...: the probe's account of the page holds each text.
expect() {
  local flags=(--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update
    --disable-sync --disable-quic --user-data-dir="$work/profile") account
  if ((EUID == 0)); then flags+=(--no-sandbox); fi
  { cat "$1" && echo '<script>' && cat "$probe" && echo '</script>'; } >probed.html
  account=$(timeout 120 "$browser" "${flags[@]}" --dump-dom probed.html 2>/dev/null | grep -o '<title>[^<]*' | sed -n 1p)
  shift
  for text; do
    [[ $account == *"$text"* ]] || { echo "wanted '$text' in: $account" && exit 1; }
  done
}

cat >suite.json <<'END'
{"cases": [{"name": "</script><img src=x><!--", "layer": "relu", "inputs": [{"shape": [3, 5]}]},
           {"name": "n$n", "layer": "relu", "matrix": {"n": [1, 2]}, "inputs": [{"shape": ["$n", 32]}]}]}
END
run=(run suite.json --repetitions 1 --sample-ms 0.1 --quiet)
ulpbench "${run[@]}" --json runs/1.json >/dev/null
ulpbench "${run[@]}" --machine-name '<b>other' --json runs/2.json >/dev/null
ulpbench_faulty "${run[@]}" --backend openmp,wrong --threads 1,2 --json runs/3.json >/dev/null || (($? == 1))
ulpbench sweep exp --dtype f16 --backend openmp --json runs/4.json >/dev/null
ulpbench report runs --out small.html
expect small.html 'sections: failures speed roofline scaling histograms trend sweeps machines results;' \
  'foreign elements: 0;' 'requests: 0;' 'maps: 4;' 'first cells: 1 to 25 of 25;' 'filtered: 1 to 8 of 8;' 'ascending: true;' \
  'opened: true;' 'hostile names: 8;'

{
  echo '{"version": 1, "results": ['
  for ((i = 1; i <= 5000; ++i)); do
    for backend in a b; do
      echo "{\"case\": \"n$i\", \"backend\": \"$backend\", \"status\": \"pass\", \"timing\": {\"median_ns\": $((i * 7919 % 5003 + 1))}},"
    done
  done
  echo '{"case": "last", "backend": "a", "status": "crash"}]}'
} >large.json
ulpbench report large.json --out large.html
expect large.html 'first cells: 1 to 100 of 10001;' 'filtered: 1 to 100 of 2222;' 'ascending: true;' 'is light: true;'
