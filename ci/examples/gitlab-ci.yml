# Add to .gitlab-ci.yml, and set SUITE and BUILD.
performance:
  tags: [wiregauge] # a runner with wiregauge on its PATH
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  timeout: 1h
  variables:
    SUITE: perf.yaml
    BUILD: make install PREFIX={prefix}
    GIT_DEPTH: "0" # the merge base and the waivers are in the history
  script:
    - rm -rf wiregauge-out && mkdir wiregauge-out
    # The suite is the target's, so that a merge request cannot loosen its own
    # gate. In a fork's pipeline origin is the fork, so name the project.
    - target=refs/remotes/origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
    - if [ "$CI_PROJECT_ID" = "$CI_MERGE_REQUEST_PROJECT_ID" ]; then from=origin; else from=$CI_MERGE_REQUEST_PROJECT_URL; fi
    - git fetch --no-tags "$from" "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:$target"
    - git show "$target:$SUITE" > wiregauge-out/suite.yaml
    - wiregauge check --suite wiregauge-out/suite.yaml --build "$BUILD"
  artifacts:
    when: always
    paths: [wiregauge-out/]
    reports:
      junit: wiregauge-out/junit.xml
