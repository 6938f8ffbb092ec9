# .github/workflows/performance.yml, with your own --suite and --build.
name: performance

on:
  pull_request:
  merge_group: # without it, a merge queue would wait for this check for ever

permissions:
  contents: read
  pull-requests: write # for the comment

concurrency:
  group: performance-${{ github.ref }}
  cancel-in-progress: true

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
          submodules: false

      - name: Compare with the merge base
        env:
          WIREGAUGE_CACHE: none # a pull request could spoil a cached base for the next one
        run: |
          exec wiregauge check --suite perf.yaml --build 'make install PREFIX={prefix}'

      - name: Write the job summary
        if: always()
        run: |
          if [ -f wiregauge-out/summary.md ]; then
            cat wiregauge-out/summary.md >> "$GITHUB_STEP_SUMMARY"
          fi

      # A fork's token cannot comment; github-actions-forks.yml does it for them.
      - name: Comment on the pull request
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        continue-on-error: true
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
        run: wiregauge publish

      # Enterprise Server cannot run v4, and github.com fails any job that names v3.
      # To keep the reports on Enterprise Server, use @v3-node20 with `if: always()`.
      - uses: actions/upload-artifact@v4
        if: always() && (github.server_url == 'https://github.com' || endsWith(github.server_url, '.ghe.com'))
        continue-on-error: true # the verdict stands
        with:
          name: wiregauge
          path: wiregauge-out/
