# A Buildkite pipeline, with your own --suite and --build. The upload turns $$ into $.
steps:
  - label: performance
    if: build.pull_request.id != null || build.merge_queue.base_branch != null
    agents:
      queue: wiregauge # agents with wiregauge on their PATH
    timeout_in_minutes: 60
    env:
      WIREGAUGE_CACHE: none # a pull request could spoil a cached base for the next one
    command: |
      target=$${BUILDKITE_MERGE_QUEUE_BASE_BRANCH:-$$BUILDKITE_PULL_REQUEST_BASE_BRANCH}
      git fetch --no-tags origin "+refs/heads/$$target:refs/remotes/origin/$$target"
      status=0
      env -u WIREGAUGE_TOKEN wiregauge check --suite perf.yaml --build 'make install PREFIX={prefix}' || status=$$?
      buildkite-agent annotate --context wiregauge < wiregauge-out/summary.md || true
      # For a comment on GitHub or GitLab, give the job WIREGAUGE_TOKEN.
      wiregauge publish || true
      exit "$$status"
    artifact_paths: wiregauge-out/**/*
