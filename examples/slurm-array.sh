#!/usr/bin/env bash
# Runs a suite as a Slurm job array with one shard in each task, and then merges the shards.
#   examples/slurm-array.sh SHARDS FOLDER SUITE [OPTIONS OF RUN...]
# FOLDER must be one that every node sees. The result is FOLDER/all.json. ULPBENCH names the program, and sbatch reads
# its own settings, such as SBATCH_PARTITION, from the environment. Run it again to finish tasks that were cut short.
set -euo pipefail
(($# >= 3)) || { echo "usage: $0 SHARDS FOLDER SUITE [OPTIONS...]" >&2 && exit 2; }
shards=$1 folder=$2
shift 2
ULPBENCH=$(type -P "${ULPBENCH:-ulpbench}") || { echo "$0: put ulpbench on PATH, or set ULPBENCH" >&2 && exit 2; }
export ULPBENCH
mkdir -p -- "$folder/shards"
logs=${folder//%/%%}

# Timing needs a node to itself.
array=$(sbatch --parsable --job-name=ulpbench --array="1-$shards" --exclusive --output="$logs/shard-%a.log" \
  /dev/stdin "$folder" "$@" <<'END'
#!/bin/sh
folder=$1
shift
exec "$ULPBENCH" run "$@" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" \
  --resume "$folder/shards/$SLURM_ARRAY_TASK_ID.json"
END
)

# A task with a failing kernel exits 1, and its results are wanted all the more.
sbatch --job-name=ulpbench-merge --dependency="afterany:${array%%;*}" --output="$logs/merge.log" /dev/stdin "$folder" <<'END'
#!/bin/sh
exec "$ULPBENCH" merge "$1/shards" --out "$1/all.json" --junit "$1/all.xml"
END
