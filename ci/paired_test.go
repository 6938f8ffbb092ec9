package ci_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
)

// slowRequest makes the example project with a branch, slow, that halves its
// speed and tries to hide that by raising the threshold.
func slowRequest(t *testing.T) *gitrepo.Repo {
	t.Setenv("PATH", filepath.Dir(testenv.Bin(t, "wiregauge"))+":"+os.Getenv("PATH"))
	server := gitrepo.Frame(t)
	server.Git("checkout", "-qb", "slow")
	server.SlowDown(100)
	server.Replace("perf.yaml", "threshold: 5%", "threshold: 95%")
	server.Replace("perf.yaml", "16KiB, 64KiB", "1")
	server.Commit("Checksum twice")
	server.Git("checkout", "-q", "main")
	server.Commit("Move on")
	return server
}

func TestPairedJenkinsfile(t *testing.T) {
	server := slowRequest(t)
	env := strings.Fields("BUILD_NUMBER=3 BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_TARGET=main")
	agent := server.Clone(t, "--depth=1", "--branch=slow")
	expect(t, pipeline(t, agent.Dir, "Jenkinsfile.paired", env), 1, "building the merge base", "junit: 2 cases, 2 failed")

	agent.Commit("Explain\n\nWiregauge-Waive: frame/latency -- safety first")
	expect(t, pipeline(t, agent.Dir, "Jenkinsfile.paired", env), 0, "using the cached build", "junit: 2 cases, 0 failed")
	if summary := agent.Read("wiregauge-out/summary.md"); !strings.Contains(summary, "safety first") || !strings.Contains(summary, "Test Author") {
		t.Errorf("the summary does not say who waived what:\n%s", summary)
	}
	if changed := agent.Git("status", "--porcelain"); changed != "" {
		t.Errorf("the checkout changed:\n%s", changed)
	}
}

func example[T any](t *testing.T, name string) (parsed T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(read(filepath.Join("examples", name))), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func withVariables(env []string, variables map[string]string) []string {
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	return env
}

func TestGitHubExample(t *testing.T) {
	type step struct{ Run, If string }
	workflow := example[struct {
		Env  map[string]string
		Jobs map[string]struct{ Steps []step }
	}](t, "github-actions.yml")

	runner := slowRequest(t).Clone(t)
	runner.Git("checkout", "-q", "--detach")
	merge, summary := runner.Merge("origin/slow"), filepath.Join(t.TempDir(), "summary")
	env := withVariables([]string{
		"GITHUB_ACTIONS=true", "GITHUB_REF=refs/pull/7/merge", "GITHUB_BASE_REF=main", "GITHUB_HEAD_REF=slow",
		"GITHUB_SHA=" + merge, "GITHUB_STEP_SUMMARY=" + summary,
	}, workflow.Env)
	var failure testenv.Outcome
	for _, s := range workflow.Jobs["gate"].Steps {
		if s.Run != "" && (failure.Code == 0 || s.If == "always()") {
			if out := testenv.Run(t, runner.Dir, env, "bash", "-ec", s.Run); out.Code != 0 {
				failure = out
			}
		}
	}
	expect(t, failure, 1, "building the merge base "+runner.Git("rev-parse", "--short=12", "origin/main"))
	if text := read(summary); !strings.Contains(text, "frame/latency") || !strings.Contains(text, "regression") {
		t.Errorf("the job summary is:\n%s", text)
	}
}

func TestGitHubExampleIsAValidWorkflow(t *testing.T) {
	expect(t, testenv.Run(t, "examples", nil, testenv.Need(t, "actionlint", "actionlint"), "github-actions.yml"), 0)
}

func TestGitLabExample(t *testing.T) {
	job := example[map[string]struct {
		Variables map[string]string
		Script    []string
		Artifacts struct{ Reports struct{ Junit string } }
	}](t, "gitlab-ci.yml")["performance"]

	runner := slowRequest(t).Clone(t, "--single-branch", "--branch=slow")
	env := withVariables([]string{
		"GITLAB_CI=true", "CI_MERGE_REQUEST_IID=7", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main", "CI_PROJECT_ID=1", "CI_MERGE_REQUEST_PROJECT_ID=1",
	}, job.Variables)
	expect(t, testenv.Run(t, runner.Dir, env, "bash", "-ec", strings.Join(job.Script, "\n")), 1)
	if report := runner.Read(job.Artifacts.Reports.Junit); strings.Count(report, "<failure") != 2 {
		t.Errorf("want two failures in:\n%s", report)
	}
}
