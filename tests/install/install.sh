#!/usr/bin/env bash
# install.sh CMAKE BUILD_FOLDER COMPILER: installs, moves the prefix, and uses each part from there.
set -euo pipefail
PATH=${1%/*}:$PATH
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# expect PART TEXT
expect() { [[ $2 == *"$1"* ]] || { echo "wanted <$1> in <$2>" && exit 1; }; }

cmake --install "$2" --prefix first >/dev/null
prefix="$work/moved prefix"
mv first "$prefix"
mkdir links
ln -s "$prefix/bin/ulpbench" links
PATH=$work/links:$PATH

expect "moved prefix/share/ulpbench/suites" "$(ulpbench info --backend openmp)"
ulpbench run smoke --filter softmax --backend openmp --no-timing --no-save
test -s "$prefix/share/ulpbench/schemas/suite.schema.json"

manual=$(<"$prefix/share/man/man1/ulpbench.1")
expect 'ulpbench shrink CASE \-\-out PATH [OPTIONS]' "$manual"
expect $'.B \\&\\-\\-no\\-timing\n\\&Only check' "$manual"

# shellcheck source=/dev/null
source "$prefix/share/bash-completion/completions/ulpbench"
completions() {
  COMP_WORDS=(ulpbench "$@") COMP_CWORD=$#
  _ulpbench ulpbench "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  echo "(${COMPREPLY[*]})"
}
expect "(run report)" "$(completions r)"
expect "(--no-timing --no-save)" "$(completions run smoke --no)"
expect "(smoke)" "$(completions run sm)"
expect "(smoke)" "$(completions run --quiet sm)"
expect "()" "$(completions run --json sm)"
expect "(onednn openmp)" "$(completions run --backend o)"
expect "(tanh)" "$(completions sweep tan)"

cp -r "$here/consumer" "my project"
cp "$prefix/share/ulpbench/plugin/example.c" "my project/plugin.c"
cat >"my project/my suite.json" <<'END'
{"defaults": {"inputs": [{"shape": [40]}]},
 "cases": [{"name": "exp; [\"${x}\" *", "layer": "exp"}, {"name": "log", "layer": "log"}, {"name": "tanh", "layer": "tanh"}]}
END
cmake -S "my project" -B build -G Ninja -DCMAKE_CXX_COMPILER="$3" -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
verdicts() {
  cmake --build build >/dev/null
  { ctest --test-dir build || true; } | sed -nE 's/.* Test +#[0-9]+: (.*) \.+[ *]+([A-Za-z]+) .*/\1 \2/p' | LC_ALL=C sort
}
# shellcheck disable=SC2016 # The name must stay text.
odd='mine/exp; ["${x}" *'
expect "$(printf '%s\n' "mine Passed" "$odd Passed" "mine/log Passed" "mine/tanh Skipped" "shipped Passed")" "$(verdicts)"
sed -i 's/map(problem, logf)/map(problem, log2f)/' "my project/plugin.c"
expect "$(printf '%s\n' "mine Failed" "$odd Passed" "mine/log Failed" "mine/tanh Skipped" "shipped Passed")" "$(verdicts)"
