# Copy to .github/workflows/ in a checkout of ulpbench. The suite is checked in four shards, and a pull request's
# kernels are timed against its base's on one runner, since two runners seldom have the same speed.
name: ulpbench
on: [push, pull_request]
permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: scripts/ulpbench run regression --no-timing --quiet --shard "$SHARD/4" --json "shard-$SHARD.json"
        env:
          SHARD: ${{ matrix.shard }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json

  report:
    needs: check
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - run: |
          scripts/ulpbench merge shards --out all.json --junit all.xml
          scripts/ulpbench report all.json --out report.html
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: |
            all.*
            report.html

  speed:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - run: base/scripts/ulpbench --version
      - run: scripts/ulpbench ab headline --old openmp@base/build/release/bin/ulpbench --new openmp --markdown "$GITHUB_STEP_SUMMARY"
