# .github/workflows/performance-comment.yml: comments for pull requests from
# forks, whose own jobs may not. It runs none of their code, and must not check it out.
# It is not for Enterprise Server, which has no hosted runners.
name: performance comment

on:
  workflow_run:
    workflows: [performance]
    types: [completed]

permissions:
  actions: read
  pull-requests: write

jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.conclusion != 'cancelled' &&
      github.event.workflow_run.head_repository.full_name != github.repository
    # This job's token can write, so it needs a fresh machine. A fork's job can ask
    # for any runner of your own, and may have left a program behind on it.
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false

      # Set the variable WIREGAUGE_URL to the address of your copy of wiregauge's repository.
      - name: Install wiregauge
        env:
          WIREGAUGE_URL: ${{ vars.WIREGAUGE_URL }}
        run: |
          git clone --depth 1 "${WIREGAUGE_URL:?is not set}" "$RUNNER_TEMP/wiregauge"
          make -C "$RUNNER_TEMP/wiregauge" install PREFIX="$HOME/.local"
          echo "$HOME/.local/bin" >> "$GITHUB_PATH"

      - uses: actions/download-artifact@v4
        with:
          name: wiregauge
          path: ${{ runner.temp }}/wiregauge-out
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ secrets.GITHUB_TOKEN }}

      - env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
        run: wiregauge publish --out "$RUNNER_TEMP/wiregauge-out" --strict
