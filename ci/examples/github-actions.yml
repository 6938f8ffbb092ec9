# Save as .github/workflows/performance.yml, and set SUITE and BUILD.
name: performance

on: pull_request

permissions:
  contents: read

env:
  SUITE: perf.yaml
  BUILD: make install PREFIX={prefix}

jobs:
  gate:
    # A runner with wiregauge on its PATH. docs/gating.md shows how to install
    # it on a hosted one.
    runs-on: self-hosted
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the merge base and the waivers are in the history

      - name: Take the suite from the target branch
        run: |
          rm -rf wiregauge-out && mkdir wiregauge-out
          git show "refs/remotes/origin/$GITHUB_BASE_REF:$SUITE" > wiregauge-out/suite.yaml

      - name: Compare with the merge base
        run: exec wiregauge check --suite wiregauge-out/suite.yaml --build "$BUILD"

      - name: Write the job summary
        if: always()
        run: |
          if [ -f wiregauge-out/summary.md ]; then
            cat wiregauge-out/summary.md >> "$GITHUB_STEP_SUMMARY"
          fi

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: wiregauge
          path: wiregauge-out/
