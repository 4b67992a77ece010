#!/usr/bin/env bash
# doc_commands.sh PROGRAM PAGE [ONEDNN_VERSION]: runs each command in the page's sh blocks, in order, in one folder.
# A command must exit 0, unless its comment says "exits 1".
# A page about one version's fault is skipped on others, and must also print what its text blocks show, where ... is any text.
set -euo pipefail
program=$1 page=$2 version=${3:-}
project=$(realpath "$(dirname "$0")/..")

# oneDNN's faults are known only at AVX2.
info=$("$program" info --backend onednn)
[[ $info == *"instruction sets:"*" avx2"* ]] || { echo "skipped: needs AVX2" && exit 77; }
export ONEDNN_MAX_CPU_ISA=AVX2
if [[ -n $version ]] && ! { [[ $info == *"oneDNN $version."* && -d $project/build/env ]] && type -P micromamba; }; then
  echo "skipped: needs micromamba, and oneDNN $version in build/env" && exit 77
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir scripts build
ln -s "$program" scripts/ulpbench
ln -s "$project/build/env" build
PATH=$work/scripts:$PATH

output='' commands=0
run() {
  local status=0 allowed=0
  [[ $1 != scripts/test* ]] || return 0 # That is what runs this test.
  [[ $1 != *"#"*"exits 1"* ]] || allowed=1
  echo "\$ $1"
  output=$(bash -o pipefail -c "$1" 2>&1 </dev/null) || status=$?
  echo "$output"
  ((status == allowed)) || { echo "it exited $status" && exit 1; }
  ((++commands))
}

block='' command=''
while IFS= read -r line; do
  if [[ $line == '```'* ]]; then
    [[ -z $command ]] || { echo "unfinished: $command" && exit 1; }
    block=${line#'```'}
  elif [[ $block == sh ]]; then
    command+=$line$'\n'
    # A quotation may go on in the next line.
    if bash -n -c "$command" 2>/dev/null; then
      run "$command"
      command=''
    fi
  elif [[ $block == text && -n $version && $output != *"${line%%...*}"*"${line##*...}"* && $output != *"$line"* ]]; then
    echo "the page shows a line that was not printed: $line" && exit 1
  fi
done <"$page"
((commands > 0))
