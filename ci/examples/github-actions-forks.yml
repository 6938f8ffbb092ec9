# .github/workflows/performance-comment.yml: comments for pull requests from
# forks, whose own jobs may not. It runs none of their code, and must not check it out.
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
    # A runner with wiregauge on its PATH, on which no fork's code has run.
    runs-on: self-hosted
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: wiregauge
          path: ${{ runner.temp }}/wiregauge-out
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ secrets.GITHUB_TOKEN }}

      - env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
        run: wiregauge publish --out "$RUNNER_TEMP/wiregauge-out" --strict
