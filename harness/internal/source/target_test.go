package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// base detects the source in a checkout, and says why it has no base.
func base(t *testing.T, agent *gitrepo.Repo, baseRef string) (result.Source, error) {
	t.Helper()
	src, _ := Detect(t.Context(), agent.Dir, baseRef)
	return src, (&Repo{Root: agent.Dir}).CheckBase(t.Context(), src)
}

func TestBaseOnTheRefsThatEachSystemLeaves(t *testing.T) {
	p := newProject(t)
	p.Git("checkout", "-q", "--detach")
	merge := p.Merge("feature/fast")
	for ref, commit := range map[string]string{"refs/pull/7/head": p.last, "refs/pull/7/merge": merge, "refs/changes/07/7/2": p.last} {
		p.Git("update-ref", ref, commit)
	}
	const (
		head   = "+refs/pull/7/head:refs/remotes/origin/PR-7"
		merged = "+refs/pull/7/merge:refs/remotes/pull/7/merge"
		change = "+refs/changes/07/7/2:refs/remotes/origin/07/7/2"
		main   = " +refs/heads/main:refs/remotes/origin/main"

		jenkins = "BUILD_NUMBER=3 BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_TARGET=main"
		gerrit  = "BUILD_NUMBER=3 BRANCH_NAME=07/7/2 CHANGE_ID=C-7/2 CHANGE_TARGET=07/7/2"
	)
	azure := "TF_BUILD=True BUILD_REASON=PullRequest BUILD_SOURCEBRANCH=refs/pull/7/merge BUILD_SOURCEVERSION=" + merge
	queue := "gh-readonly-queue/main/pr-7-" + p.tip
	for name, c := range map[string]struct{ env, fetch, want, refusal string }{
		"jenkins, the head alone":  {env: jenkins, fetch: head, refusal: "git fetch origin" + main},
		"jenkins, with the target": {env: jenkins, fetch: head + main, want: p.fork},
		"gerrit, the change alone": {env: gerrit + " GERRIT_BRANCH=main", fetch: change, refusal: "git fetch origin" + main},
		"gerrit, with the target":  {env: gerrit + " GERRIT_BRANCH=main", fetch: change + main, want: p.fork},
		"gerrit, without its API":  {env: gerrit, fetch: change + main, refusal: "--base-ref"},
		"azure repos": {
			env: azure + " SYSTEM_PULLREQUEST_PULLREQUESTID=7 SYSTEM_PULLREQUEST_TARGETBRANCH=refs/heads/main", fetch: merged + " --depth=10", want: p.tip,
		},
		"azure, for github": {
			env:   azure + " SYSTEM_PULLREQUEST_PULLREQUESTID=98765 SYSTEM_PULLREQUEST_PULLREQUESTNUMBER=7 SYSTEM_PULLREQUEST_TARGETBRANCH=main",
			fetch: merged + " --depth=2", want: p.tip,
		},
		"azure, one commit deep": {env: azure + " SYSTEM_PULLREQUEST_TARGETBRANCH=main", fetch: merged + " --depth=1", refusal: "--unshallow"},
		"buildkite":              {env: "BUILDKITE=true BUILDKITE_COMMIT=HEAD BUILDKITE_PULL_REQUEST=7 BUILDKITE_PULL_REQUEST_BASE_BRANCH=main", fetch: head + main, want: p.fork},
		"buildkite, merge queue": {env: "BUILDKITE=true BUILDKITE_PULL_REQUEST=false BUILDKITE_BRANCH=" + queue, fetch: merged, want: p.tip},
		"github, merge queue":    {env: "GITHUB_ACTIONS=true GITHUB_REF=refs/heads/" + queue, fetch: merged, want: p.tip},
		"gitea":                  {env: "GITHUB_ACTIONS=true GITEA_ACTIONS=true GITHUB_REF=refs/pull/7/head GITHUB_BASE_REF=main", fetch: head + main, want: p.fork},
		"the target checked out": {env: jenkins, fetch: main, want: p.tip, refusal: "its own head"},
	} {
		t.Run(name, func(t *testing.T) {
			setEnv(t, c.env)
			src, err := base(t, p.Fetch(t, strings.Fields(c.fetch)...), "")
			if src.PullRequest != "7" || src.MergeBase != c.want || (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("got %+v, %v; want the base %q, and %q", src, err, c.want, c.refusal)
			}
		})
	}
}

func TestShallowCloneNeverOffersAnOlderBase(t *testing.T) {
	repo := gitrepo.New(t)
	repo.Commit("Start")
	repo.Git("branch", "side")
	fork := repo.Commit("Fork here")
	repo.Git("checkout", "-qb", "pull")
	repo.Commit("Change")
	repo.Git("checkout", "-q", "side")
	repo.Commit("An old branch")
	repo.Git("checkout", "-q", "main")
	for range 3 {
		repo.Commit("Move on")
	}
	repo.Merge("side")
	setEnv(t, "CHANGE_ID=7 CHANGE_TARGET=main")
	for depth, want := range map[string]string{"--depth=3": "", "--depth=5": fork} {
		agent := repo.Fetch(t, "pull", "+main:refs/remotes/origin/main", depth)
		if src, _ := base(t, agent, ""); src.MergeBase != want {
			t.Errorf("%s: the base is %q, want %q", depth, src.MergeBase, want)
		}
	}
}

func TestSuiteFromTarget(t *testing.T) {
	server := gitrepo.New(t)
	server.Write("bench/perf.yaml", "at the fork\n")
	if err := os.Symlink("bench/perf.yaml", filepath.Join(server.Dir, "link.yaml")); err != nil {
		t.Fatal(err)
	}
	server.Commit("Start")
	server.Git("checkout", "-qb", "pull")
	server.Write("bench/perf.yaml", "loosened\n")
	server.Write("first.yaml", "new\n")
	server.Commit("Loosen the gate")
	server.Git("checkout", "-q", "main")
	server.Write("bench/perf.yaml", "\ufefftightened\r\n")
	server.Commit("Tighten the gate")
	agent := server.Clone(t, "--branch=pull")
	agent.Write("untracked.yaml", "")

	read := func(subdir, path string) string {
		dir := filepath.Join(agent.Dir, subdir)
		src, _ := Detect(t.Context(), dir, "")
		suite, err := SuiteFromTarget(t.Context(), dir, src, path)
		return fmt.Sprint(string(suite.Text), suite.Warning, err)
	}
	if got := read("", "bench/perf.yaml"); !strings.HasPrefix(got, "loosened\n") || !strings.Contains(got, "has no target") {
		t.Errorf("with no target, got %q", got)
	}
	setEnv(t, "CHANGE_ID=7 CHANGE_TARGET=main")
	for _, c := range []struct{ subdir, path, want string }{
		{"", "bench/perf.yaml", "tightened\nthis branch changes bench/perf.yaml"},
		{"bench", "./perf.yaml", "tightened\n"},
		{"bench", filepath.Join(agent.Dir, "link.yaml"), "tightened\n"},
		{"", "first.yaml", "new\nmain has no first.yaml yet"},
		{"", "untracked.yaml", "main has no file untracked.yaml"},
		{"", "bench", "neither a file nor"},
		{"", "../perf.yaml", "<nil>"}, // no change can reach it
	} {
		if got := read(c.subdir, c.path); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
	agent.Git("update-ref", "-d", "refs/remotes/origin/main")
	if got := read("", "first.yaml"); !strings.Contains(got, "git fetch origin") {
		t.Errorf("without the target, got %q", got)
	}
}

func TestFlagsForTheAuthorsClone(t *testing.T) {
	p := newProject(t)
	agent := p.detached(t, p.tip)
	agent.Merge(p.last)
	agent.Write("bench/perf.yaml", "")
	dir := filepath.Join(agent.Dir, "bench")
	src, _ := Detect(t.Context(), dir, "origin/main")
	got := ForAuthor(t.Context(), dir, src, []string{"--base-ref", "origin/main", "--suite", filepath.Join(dir, "perf.yaml"), "--sysroot", "/"})
	// The author need not have fetched the tip that CI merged with.
	if diff := cmp.Diff([]string{"--suite", "perf.yaml", "--sysroot", "/", "--base-ref", p.fork[:12]}, got); diff != "" || src.Folder != "bench" {
		t.Errorf("in %q: %s", src.Folder, diff)
	}
}
