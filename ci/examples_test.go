package ci_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
)

// request is a server with pull request 7, which doubles a count and tries to
// hide that by raising the threshold. The target has halved the count since,
// in another file, so that only the right base gives +100%.
type request struct {
	*gitrepo.Repo
	head, fork, tip string
	api             *commentServer
}

func newRequest(t *testing.T) request {
	onPath(t)
	r := request{Repo: gitrepo.New(t), api: newCommentServer(t)}
	// A job that exported BUILD, or let the build see a token, would break this Makefile.
	r.Write("Makefile", "BUILD ?= build\ninstall:\n\ttest '$(BUILD)$(GITLAB_TOKEN)$(WIREGAUGE_TOKEN)$(GIT_ASKPASS)' = build\n\tcp bench ours theirs $(PREFIX)\n")
	r.Write("bench", `cd "${0%/*}"; echo "copies: $(($(cat ours) * $(cat theirs)))"`)
	r.Write("perf.yaml", `version: 1
threshold: 5%
tests:
  - name: send
    command: [sh, "{prefix}/bench"]
    extract: [{metric: copies, pattern: 'copies: (\d+)', unit: count, better: lower}]
`)
	r.Write("ours", "10")
	r.Write("theirs", "4")
	r.fork = r.Commit("Start")
	r.Git("checkout", "-q", "--detach")
	r.Write("ours", "20")
	r.Replace("perf.yaml", "5%", "500%")
	r.head = r.Commit("Copy twice")
	r.Git("checkout", "-q", "main")
	r.Write("theirs", "2")
	r.tip = r.Commit("Move on")
	r.Git("checkout", "-q", "--detach")
	r.Git("update-ref", "refs/pull/7/merge", r.Merge(r.head))
	r.Git("update-ref", "refs/pull/7/head", r.head)
	return r
}

// expectRed checks that a job failed against the right base, told the author, and shared no build.
func (r request) expectRed(t *testing.T, out testenv.Outcome, base string) {
	t.Helper()
	expect(t, out, 1, "building the merge base "+base[:12], "100%")
	if posted := r.api.take(); !strings.Contains(posted, "send") || !strings.Contains(posted, "100%") {
		t.Errorf("the comment is %q, after %v", posted, out)
	}
	if cached, _ := os.ReadDir(os.Getenv("WIREGAUGE_CACHE")); len(cached) > 0 {
		t.Error("the job wrote to the agent's build cache")
	}
}

// commentServer takes the comments of a pull request that has none. The tests
// of package publish have stricter servers.
type commentServer struct {
	*httptest.Server
	mu     sync.Mutex
	posted string
}

func newCommentServer(t *testing.T) *commentServer {
	s := new(commentServer)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch body, _ := io.ReadAll(r.Body); {
		case !strings.Contains(r.URL.Path, "/7/"):
			http.NotFound(w, r)
		case r.Method == http.MethodGet:
			fmt.Fprint(w, "[]")
		default:
			s.posted += string(body)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *commentServer) take() (posted string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	posted, s.posted = s.posted, ""
	return posted
}

func TestPairedJenkinsfile(t *testing.T) {
	r := newRequest(t)
	// The Gerrit Code Review plugin fetches the change alone, and calls it its own target.
	agent := r.Fetch(t, "--depth=1", "+refs/pull/7/head:refs/remotes/origin/07/7/2")
	env := strings.Fields("BUILD_NUMBER=3 BRANCH_NAME=07/7/2 CHANGE_ID=C-7/2 CHANGE_TARGET=07/7/2 GERRIT_BRANCH=main")
	expect(t, pipeline(t, agent.Dir, "Jenkinsfile.paired", env), 1, "agent: wiregauge-pr", "merge base "+r.fork[:12], "junit: 1 cases, 1 failed")

	// The GitHub Branch Source plugin fetches the head alone, here of a private repository. A waiver must outlast the next commit.
	r.Git("checkout", "-q", r.head)
	r.Commit("Explain\n\nWiregauge-Waive: send up to 100% -- safety first")
	r.Git("update-ref", "refs/pull/7/head", r.Commit("Answer the review"))
	agent = r.Fetch(t, "+refs/pull/7/head:refs/remotes/origin/PR-7")
	agent.Git("remote", "set-url", "origin", private(t, r.Repo))
	env = strings.Fields("CHECKOUT_CREDENTIAL=reader WIREGAUGE_DB=git:baselines BUILD_NUMBER=4 BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_TARGET=main WIREGAUGE_UNSTABLE=waived WIREGAUGE_CREDENTIAL=bot CHANGE_URL=" + r.api.URL + "/o/r/pull/7")
	expect(t, pipeline(t, agent.Dir, "Jenkinsfile.paired", env), 2, "junit: 1 cases, 0 failed", "(1 waived)\nresult: UNSTABLE")
	if posted := r.api.take(); !strings.Contains(posted, "safety first") {
		t.Errorf("the comment does not give the waiver's reason: %s", posted)
	}
	if changed := agent.Git("status", "--porcelain", "--", ":!wiregauge-out"); changed != "" {
		t.Errorf("the checkout changed:\n%s", changed)
	}
}

func examplePath(name string) string { return filepath.Join(testenv.Root(), "ci", "examples", name) }

// act runs a workflow on this machine, with no container and no network. It
// copies the checkout in place of actions/checkout, and uploads no artifact.
func act(t *testing.T, runner *gitrepo.Repo, workflow, event, payload string, flags ...string) testenv.Outcome {
	t.Helper()
	home := t.TempDir()
	for name, text := range map[string]string{
		"event.json": payload,
		"action.yml": "inputs: {name: {}, path: {}}\nruns: {using: composite, steps: [{run: 'echo uploading; ls ${{ inputs.path }}', shell: sh}]}\n",
	} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	env := []string{"HOME=" + home, "XDG_CACHE_HOME=" + home + "/cache", "XDG_CONFIG_HOME=" + home, "ACT_DISABLE_VERSION_CHECK=1", "DOCKER_HOST=unix://" + home + "/none"}
	return testenv.Run(t, runner.Dir, env, append([]string{
		testenv.Need(t, "act", "act from conda-forge"), event, "--workflows", workflow, "--eventpath", filepath.Join(home, "event.json"),
		"--platform", "self-hosted=-self-hosted", "--platform", "wiregauge=-self-hosted", "--no-cache-server", "--action-offline-mode",
		"--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1", "--container-daemon-socket", "-",
		"--local-repository", "actions/upload-artifact@v3=" + home, "--local-repository", "actions/upload-artifact@v4=" + home,
	}, flags...)...)
}

// allBranches is what actions/checkout and Azure Pipelines fetch at a depth of 0.
const allBranches = "+refs/heads/*:refs/remotes/origin/*"

func TestGitHubWorkflow(t *testing.T) {
	r := newRequest(t)
	expect(t, testenv.Run(t, "examples", nil, testenv.Need(t, "actionlint", "actionlint"), "github-actions.yml", "github-actions-forks.yml"), 0)
	runner := r.Fetch(t, "+refs/pull/7/merge:refs/remotes/pull/7/merge", allBranches)
	flags := []string{"--secret", "GITHUB_TOKEN=job-token", "--env", "GITHUB_API_URL=" + r.api.URL, "--env", "GITHUB_REPOSITORY=o/r"}
	pull := fmt.Sprintf(`{"number": 7, "pull_request": {"number": 7, "base": {"ref": "main"}, "head": {"ref": "slow", "sha": %q}}}`, r.head)
	out := act(t, runner, examplePath("github-actions.yml"), "pull_request", pull, flags...)
	r.expectRed(t, out, r.tip)
	expect(t, out, 1, "uploading", "report.html")

	// This one is on Enterprise Server, where the upload could only fail.
	flags = append(flags, "--env", "GITHUB_REF=refs/heads/gh-readonly-queue/main/pr-7-"+r.tip, "--env", "GITHUB_SERVER_URL="+r.api.URL)
	out = act(t, runner, examplePath("github-actions.yml"), "merge_group", "{}", flags...)
	expect(t, out, 1, "merge base "+r.tip[:12], "100%")
	if strings.Contains(out.String(), "uploading") {
		t.Errorf("upload-artifact ran on Enterprise Server: %v", out)
	}
}

func TestGitLabPipeline(t *testing.T) {
	r := newRequest(t)
	runner := r.Fetch(t, "+refs/pull/7/head:refs/pipelines/9")
	runner.Write(".gitlab-ci.yml", read(examplePath("gitlab-ci.yml"))+"\nunit-tests:\n  script: [echo the other job ran]\n")
	runner.Git("add", ".gitlab-ci.yml")
	home := t.TempDir()
	command := []string{testenv.Need(t, "gitlab-ci-local", "gitlab-ci-local from npm"), "--home", home, "--no-color"}
	for variable := range strings.FieldsSeq("CI_PIPELINE_SOURCE=merge_request_event CI_MERGE_REQUEST_IID=7 CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main " +
		"CI_PROJECT_ID=1 CI_MERGE_REQUEST_PROJECT_ID=1 GITLAB_CI=true GITLAB_TOKEN=job-token CI_API_V4_URL=" + r.api.URL) {
		command = append(command, "--variable", variable)
	}
	out := testenv.Run(t, runner.Dir, []string{"DOCKER_HOST=unix://" + home + "/none"}, command...)
	r.expectRed(t, out, r.fork)
	expect(t, out, 1, "the other job ran")
}

// step is a shell step of Azure Pipelines or Buildkite, neither of which can be run here.
type step struct {
	Bash, Command string
	Env           map[string]string
}

func example[T any](t *testing.T, name string) (parsed T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(read(examplePath(name))), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

// runSteps runs every step, and gives their output with the worst status.
func (r request) runSteps(t *testing.T, agent *gitrepo.Repo, steps []step, env string) (all testenv.Outcome) {
	// The system's own agent is left out, and the comment goes to our server.
	prelude := fmt.Sprintf("buildkite-agent() { cat; }; export CHANGE_URL=%s/o/r/pull/7\n", r.api.URL)
	for _, s := range steps {
		variables := strings.Fields(env)
		for name, value := range s.Env {
			variables = append(variables, name+"="+strings.ReplaceAll(value, "$(WIREGAUGE_TOKEN)", "job-token"))
		}
		out := testenv.Run(t, agent.Dir, variables, "bash", "-ec", prelude+s.Bash+strings.ReplaceAll(s.Command, "$$", "$"))
		all.Code, all.Stdout = max(all.Code, out.Code), all.Stdout+out.Stdout+out.Stderr
	}
	return all
}

func TestAzureAndBuildkiteSteps(t *testing.T) {
	r := newRequest(t)
	azure := example[struct{ Jobs []struct{ Steps []step } }](t, "azure-pipelines.yml").Jobs[0].Steps
	agent := r.Fetch(t, "+refs/pull/7/merge:refs/remotes/pull/7/merge", allBranches)
	const pull = "TF_BUILD=True BUILD_REASON=PullRequest SYSTEM_PULLREQUEST_PULLREQUESTID=7 SYSTEM_PULLREQUEST_TARGETBRANCH=refs/heads/main"
	r.expectRed(t, r.runSteps(t, agent, azure, pull), r.tip)
	expect(t, r.runSteps(t, agent, []step{{Bash: "wiregauge baseline record wiregauge-out/results.json"}}, pull), 2, "never writes")

	buildkite := example[struct{ Steps []step }](t, "buildkite.yml").Steps
	r.expectRed(t, r.runSteps(t, r.Fetch(t, "refs/pull/7/head"), buildkite,
		"BUILDKITE=true BUILDKITE_PULL_REQUEST=7 BUILDKITE_PULL_REQUEST_BASE_BRANCH=main WIREGAUGE_TOKEN=job-token"), r.fork)
}
