# For .gitlab-ci.yml, with your own --suite and --build.

# Once a merge request has a pipeline of its own, GitLab looks at no other. These
# rules bring your other jobs into that pipeline, so that they still block a
# merge. A job with its own rules: or only: must allow merge requests itself.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_PIPELINE_SOURCE == "push"
      when: never
    - when: always

performance:
  stage: test # if you list your own stages:, name one of them
  tags: [wiregauge] # a runner with wiregauge on its PATH
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  timeout: 1h
  variables:
    GIT_DEPTH: "0" # the merge base and the waivers are in the history
    GIT_SUBMODULE_STRATEGY: none
    WIREGAUGE_CACHE: none # a merge request could spoil a cached base for the next one
  script:
    - unset GITLAB_TOKEN WIREGAUGE_TOKEN # only the comment needs a token
    # In a fork's pipeline origin is the fork, so name the project.
    - if [ "$CI_PROJECT_ID" = "$CI_MERGE_REQUEST_PROJECT_ID" ]; then from=origin; else from=$CI_MERGE_REQUEST_PROJECT_URL; fi
    - git fetch --no-tags "$from" "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/remotes/origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - |
      wiregauge check --suite perf.yaml --build 'make install PREFIX={prefix}'
  after_script:
    # For the comment, set GITLAB_TOKEN to a project access token with the api scope.
    - wiregauge publish
  artifacts:
    when: always
    paths: [wiregauge-out/]
    reports:
      junit: wiregauge-out/junit.xml
