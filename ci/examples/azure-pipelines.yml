# An Azure pipeline, with your own --suite and --build. In Azure Repos, pr: does
# nothing: add the pipeline to the branch's policy, under build validation.
trigger: none
pr: ["*"]

jobs:
  - job: performance
    condition: eq(variables['Build.Reason'], 'PullRequest')
    pool: wiregauge # agents with wiregauge on their PATH
    timeoutInMinutes: 60
    steps:
      - checkout: self
        clean: true
        fetchDepth: 0 # the merge base and the waivers are in the history
        submodules: false

      - bash: |
          exec wiregauge check --suite perf.yaml --build 'make install PREFIX={prefix}'
        displayName: Compare with the merge base
        env:
          WIREGAUGE_CACHE: none # a pull request could spoil a cached base for the next one

      # For a comment on GitHub, set the secret variable WIREGAUGE_TOKEN.
      - bash: |
          echo "##vso[task.uploadsummary]$PWD/wiregauge-out/summary.md"
          if [ "$BUILD_REPOSITORY_PROVIDER" != TfsGit ]; then wiregauge publish; fi
        displayName: Show the summary
        condition: succeededOrFailed()
        continueOnError: true
        env:
          WIREGAUGE_TOKEN: $(WIREGAUGE_TOKEN)

      - task: PublishTestResults@2
        condition: succeededOrFailed()
        inputs:
          testResultsFormat: JUnit
          testResultsFiles: wiregauge-out/junit.xml

      - task: PublishBuildArtifacts@1 # Azure DevOps Server cannot run publish:
        condition: succeededOrFailed()
        continueOnError: true # the verdict stands
        inputs:
          PathtoPublish: wiregauge-out
          ArtifactName: wiregauge-$(System.JobAttempt)
