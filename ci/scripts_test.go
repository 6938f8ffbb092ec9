package ci_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
)

const (
	jobURL = "http://ci.example.com/job/wiregauge/job/feature%252Ffast/"
	// suite has one case, whose latency in nanoseconds is $LATENCY.
	suite = `version: 1
tests:
  - name: fixed
    command: [sh, -c, 'echo "BenchmarkFixed 1 ${LATENCY:-100} ns/op"']
    limits: {latency: {max: 1us}}
`
)

// workspace is a checkout of this project, as Jenkins would have it.
type workspace struct {
	*gitrepo.Repo
	store string
}

func newWorkspace(t *testing.T) workspace {
	w := workspace{gitrepo.New(t), filepath.Join(t.TempDir(), "baselines.db")}
	copied := testenv.Run(t, testenv.Root(), nil, "cp", "-R",
		"harness", "baselines", "engine", "ci", "scripts", "go.mod", "go.sum", "Makefile", ".gitignore", w.Dir)
	if copied.Code != 0 {
		t.Fatal(copied)
	}
	// Jenkinsfiles run the embedded suite, which has to be quick here.
	w.Write("ci/default.yaml", suite)
	w.Commit("Start")
	w.Git("update-ref", "refs/remotes/origin/main", "HEAD")
	w.Git("checkout", "-q", "--detach")
	t.Setenv("WIREGAUGE_DB", w.store)
	t.Setenv("GO", w.quickGo(t))
	return w
}

// quickGo gives a go command that builds once, in the real source tree with the
// workspace's suite laid over it. Go's cache knows a package by its path, so in
// the workspace itself it would compile them all again, for a minute.
func (w workspace) quickGo(t *testing.T) string {
	dir := t.TempDir()
	overlay, command := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "go")
	for path, text := range map[string]string{
		overlay: fmt.Sprintf(`{"Replace": {"ci/default.yaml": %q}}`, filepath.Join(w.Dir, "ci", "default.yaml")),
		command: "#!/bin/sh\nshift\n[ -x \"$BIN/wiregauge\" ] || exec " + shellquote.Join("go", "build", "-C", testenv.Root(), "-overlay", overlay) + ` "$@"`,
	} {
		if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return command
}

// jenkins gives the environment of a Jenkins build, with more variables.
func (w workspace) jenkins(more string) []string {
	return append([]string{"WORKSPACE=" + w.Dir, "BUILD_NUMBER=3", "JOB_URL=" + jobURL, "BUILD_URL=" + jobURL + "3/"}, strings.Fields(more)...)
}

// sh runs a command as a Jenkins shell step does.
func (w workspace) sh(t *testing.T, env []string, command string, code int, says ...string) {
	t.Helper()
	expect(t, testenv.Run(t, w.Dir, env, "/bin/sh", "-xec", command), code, says...)
}

func expect(t *testing.T, out testenv.Outcome, code int, says ...string) {
	t.Helper()
	if out.Code != code {
		t.Fatalf("want exit %d, got %v", code, out)
	}
	for _, text := range says {
		if !strings.Contains(out.Stdout+out.Stderr, text) {
			t.Fatalf("want %q in %v", text, out)
		}
	}
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// expectReport checks that junit.xml holds a text, and that Jenkins can read it.
func (w workspace) expectReport(t *testing.T, text string) {
	t.Helper()
	path := filepath.Join(w.Dir, "wiregauge-out", "junit.xml")
	if !strings.Contains(read(path), text) {
		t.Fatalf("want %q in junit.xml:\n%s", text, read(path))
	}
	xmllint := testenv.Need(t, "xmllint", "libxml2-utils")
	expect(t, testenv.Run(t, filepath.Dir(path), nil, xmllint, "--noout", "--schema", testenv.Data(t, "junit", "junit-10.xsd"), "junit.xml"), 0)
}

// TestScripts builds the project once, and goes on in that workspace.
func TestScripts(t *testing.T) {
	w := newWorkspace(t)
	w.testFirstBaseline(t)
	w.sh(t, nil, "scripts/test_jenkins.sh", 3, "there is no baseline store")
	w.sh(t, nil, "scripts/refresh_baselines.sh --reason 'the first one'", 0)

	t.Run("kinds of build", w.testKinds)
	t.Run("arguments and status", w.testArguments)
	t.Run("abort", w.testAbort)
	t.Run("broken build", w.testBrokenBuild)
	t.Run("missing tools", w.testMissingTools)
	t.Run("pipelines", w.testPipelines)
	if changed := w.Git("status", "--porcelain"); changed != "" {
		t.Errorf("the source tree is not clean:\n%s", changed)
	}
}

// testFirstBaseline begins with no store. Only a person's run makes one.
func (w workspace) testFirstBaseline(t *testing.T) {
	for _, ci := range []string{"CI=true", "GITLAB_CI=true", "BUILD_NUMBER=3"} {
		w.sh(t, []string{"WIREGAUGE_DB=", "CI=", ci}, "scripts/test_jenkins.sh", 0, "only limits were checked")
	}
	byHand := []string{"WIREGAUGE_DB=", "CI="}
	w.sh(t, byHand, "scripts/test_jenkins.sh --filter 'fixed|with space' --strict --budget=1m", 0, "manual build", "first baseline", "Passed: 1 pass")
	w.sh(t, byHand, "LATENCY=140 scripts/test_jenkins.sh", 1, "40%")
	if err := os.RemoveAll(filepath.Join(w.Dir, ".wiregauge")); err != nil {
		t.Fatal(err)
	}
}

func (w workspace) testKinds(t *testing.T) {
	for _, c := range []struct{ kind, env string }{
		{"pull-request", "BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_TARGET=main CHANGE_FORK=dev"},
		{"pull-request", "ghprbPullId=7 ghprbTargetBranch=main sha1=origin/pr/7/merge GIT_BRANCH=origin/main"},
		{"pull-request", "GERRIT_EVENT_TYPE=patchset-created GERRIT_CHANGE_NUMBER=7 GERRIT_BRANCH=main"},
		{"pull-request", "GIT_BRANCH=origin/pr/7/merge"},
		{"branch", "BRANCH_NAME=feature/fast"},
		{"main", "BRANCH_NAME=trunk BRANCH_IS_PRIMARY=true"},
		{"main", "GERRIT_EVENT_TYPE=change-merged GERRIT_CHANGE_NUMBER=7 GERRIT_BRANCH=main"},
		{"main", "GIT_BRANCH=origin/main"},
	} {
		before, env := read(w.store), w.jenkins(c.env)
		w.sh(t, env, "scripts/test_jenkins.sh", 0, c.kind+" build", jobURL+"3/artifact/wiregauge-out/report.html")
		if c.kind == "pull-request" {
			w.sh(t, env, "scripts/refresh_baselines.sh --reason sneaky", 2, "never writes")
		}
		if wrote := read(w.store) != before; wrote != (c.kind == "main") {
			t.Errorf("%s: wrote to the store: %v", c.env, wrote)
		}
		var results struct {
			Source struct {
				PullRequest string `json:"pull_request"`
			}
		}
		if err := json.Unmarshal([]byte(w.Read("wiregauge-out/results.json")), &results); err != nil {
			t.Fatal(err)
		}
		if (results.Source.PullRequest == "7") != (c.kind == "pull-request") {
			t.Errorf("%s: the program disagrees with the script: %+v", c.env, results)
		}
	}
}

func (w workspace) testArguments(t *testing.T) {
	w.sh(t, w.jenkins("BUILD_URL= LATENCY=2000"), "scripts/test_jenkins.sh --filter 'fixed|with space'", 1, jobURL+"ws/wiregauge-out/report.html")
	w.expectReport(t, "<failure")
	w.sh(t, w.jenkins("JOB_URL= BUILD_URL="), "cd scripts; sh test_jenkins.sh --no-such-flag", 2, "--no-such-flag")
	w.expectReport(t, "ended with status 2")
}

// abort starts the gate, waits for a process to write its id to $STARTED, and
// then signals the script: alone, or after its children as Jenkins does.
func (w workspace) abort(t *testing.T, childrenFirst bool, env string, args ...string) {
	t.Helper()
	started := filepath.Join(t.TempDir(), "started")
	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "scripts/test_jenkins.sh", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w.Dir, &output, &output, 5*time.Second
	cmd.Env = append(cmd.Environ(), append(w.jenkins(""), env, "STARTED="+started)...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(2 * time.Minute); read(started) == ""; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("nothing was started")
		}
	}
	terminate(cmd.Process.Pid, childrenFirst)
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 3 {
		t.Fatalf("want exit 3, got %v:\n%s", err, &output)
	}
	if left := read("/proc/" + strings.TrimSpace(read(started)) + "/cmdline"); left != "" {
		t.Errorf("%q is still running", left)
	}
}

func terminate(pid int, childrenFirst bool) {
	if childrenFirst {
		processes, _ := os.ReadDir("/proc")
		for _, p := range processes {
			id, err := strconv.Atoi(p.Name())
			if err == nil && strings.Contains(read("/proc/"+p.Name()+"/status"), "\nPPid:\t"+strconv.Itoa(pid)+"\n") {
				terminate(id, true)
			}
		}
	}
	_ = syscall.Kill(pid, syscall.SIGTERM) // it may have ended with its child
}

func (w workspace) testAbort(t *testing.T) {
	dir := t.TempDir()
	hang, hanging := filepath.Join(dir, "hang"), filepath.Join(dir, "suite.yaml")
	for path, text := range map[string]string{
		hang:    "#!/bin/sh\necho $$ > \"$STARTED\"\nexec sleep 600\n",
		hanging: suite + "  - name: hangs\n    command: ['" + hang + "']\n",
	} {
		if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for _, childrenFirst := range []bool{true, false} {
		w.abort(t, childrenFirst, "GO="+os.Getenv("GO"), "--suite", hanging)
		w.expectReport(t, `name="fixed`)
	}
	w.abort(t, false, "GO="+hang)
	w.expectReport(t, "aborted while wiregauge was being built")
}

func (w workspace) testBrokenBuild(t *testing.T) {
	w.Write("wiregauge-out/results.json", "stale")
	w.Write("harness/cmd/wiregauge/broken.go", "not Go")
	defer os.Remove(filepath.Join(w.Dir, "harness/cmd/wiregauge/broken.go"))
	w.sh(t, w.jenkins("GO=go"), "scripts/test_jenkins.sh", 3, "broken.go")
	if read(filepath.Join(w.Dir, "wiregauge-out/results.json")) != "" {
		t.Error("the old results are still there")
	}
	w.expectReport(t, "could not be built")
}

func (w workspace) testMissingTools(t *testing.T) {
	for missing, name := range map[string]string{"go": "Go", "gcc": "a C compiler", "make": "make"} {
		path := t.TempDir()
		for _, tool := range []string{"go", "gcc", "make", "rm", "mkdir", "mv"} {
			if tool != missing {
				if err := os.Symlink(testenv.Need(t, tool, tool), filepath.Join(path, tool)); err != nil {
					t.Fatal(err)
				}
			}
		}
		env, says := []string{"PATH=" + path, "GO=go", "CC=", "MAKE=make"}, "wiregauge needs "+name+","
		w.sh(t, env, "scripts/test_jenkins.sh", 3, says)
		w.sh(t, env, "scripts/refresh_baselines.sh --reason none", 3, says)
		if missing != "make" {
			w.sh(t, env, "make", 2, says)
			w.sh(t, env, "make test", 2, says)
		}
	}
}

// pipeline runs a Jenkinsfile against the stand-in for Jenkins.
func pipeline(t *testing.T, dir, file string, env []string) testenv.Outcome {
	t.Helper()
	here := filepath.Join(testenv.Root(), "ci")
	if !filepath.IsAbs(file) {
		file = filepath.Join(here, file)
	}
	env = append(env, "JAVA_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC") // it starts in half the time
	return testenv.Run(t, dir, env, testenv.Need(t, "groovy", "groovy and default-jre-headless"), filepath.Join(here, "testdata", "jenkins.groovy"), file)
}

func (w workspace) testPipelines(t *testing.T) {
	// Without WIREGAUGE_DB, the two have to agree on a store in the agent's home.
	home := t.TempDir()
	agent := []string{"WIREGAUGE_DB=", "HOME=" + home}
	const reason = `it's "new": $HOME`
	refresh := append(append(w.jenkins("GIT_BRANCH=origin/main FILTER=^fixed FORCE=true"), "REASON="+reason), agent...)
	expect(t, pipeline(t, w.Dir, "Jenkinsfile.baseline", refresh), 0)
	w.sh(t, []string{"WIREGAUGE_DB=" + home + "/wiregauge/baselines.db"}, "wiregauge-build/bin/wiregauge baseline log", 0, reason)

	// The released Jenkinsfile has one step, and fetches no target.
	w.Git("update-ref", "-d", "refs/remotes/origin/main")
	released := append(w.jenkins("BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_TARGET=main"), "WIREGAUGE_DB="+home+"/wiregauge/baselines.db")
	w.sh(t, released, "scripts/test_jenkins.sh --require-baseline", 0)
	w.sh(t, released, "LATENCY=140 scripts/test_jenkins.sh --require-baseline", 1, "40%")

	// Jenkins has fetched only the pull request, which renames its test to be rid of the baseline.
	w.Git("remote", "add", "origin", w.Dir)
	w.Replace("ci/default.yaml", "name: fixed", "name: loosened")
	w.Commit("Loosen the gate")
	request := append(w.jenkins("BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_TARGET=main LATENCY=140"), agent...)
	expect(t, pipeline(t, w.Dir, "Jenkinsfile", request), 1, "agent: wiregauge-pr", "give it read access only", "the version on main was used", "fixed", "40%", "junit: 1 cases, 1 failed")
}
