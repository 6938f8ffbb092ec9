# .gitea/workflows/performance.yml, with your own --suite and --build.
name: performance

on: pull_request

jobs:
  gate:
    runs-on: wiregauge # a runner with wiregauge on its PATH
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

      - name: Comment on the pull request
        if: ${{ !cancelled() }}
        continue-on-error: true
        env:
          GITEA_TOKEN: ${{ secrets.GITEA_TOKEN }}
        run: wiregauge publish

      - uses: actions/upload-artifact@v3 # v4 works only with GitHub itself
        if: always()
        continue-on-error: true # the verdict stands
        with:
          name: wiregauge
          path: wiregauge-out/
