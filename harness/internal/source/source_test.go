package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// project is a server's repository with one pull request:
//
//	root - fork - tip        main
//	         \- first - last feature/fast
type project struct {
	*gitrepo.Repo
	root, fork, tip, first, last string
}

func newProject(t *testing.T) project {
	p := project{Repo: gitrepo.New(t)}
	p.root = p.Commit("Start\n\nWiregauge-Waive: old -- merged long ago")
	p.fork = p.Commit("Fork here")
	p.Git("checkout", "-qb", "feature/fast")
	p.first = p.Commit("First")
	p.last = p.Commit("Last")
	p.Git("checkout", "-q", "main")
	p.tip = p.Commit("Move on")
	return p
}

// detached clones as CI does: no local branch, and HEAD at a commit.
func (p project) detached(t *testing.T, commit string) *gitrepo.Repo {
	clone := p.Clone(t)
	clone.Git("checkout", "-q", "--detach", commit)
	clone.Git("branch", "-qD", "main")
	return clone
}

func setEnv(t *testing.T, variables string) {
	for entry := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

func expect(t *testing.T, dir, baseRef string, want result.Source, warning string) {
	t.Helper()
	got, warnings := Detect(t.Context(), dir, baseRef)
	if want.Author == "" {
		want.Author = "Test Author"
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(want, "TargetCommit", "ForkPoint")); diff != "" {
		t.Errorf("source (-want +got):\n%s", diff)
	}
	if all := strings.Join(warnings, "\n"); !strings.Contains(all, warning) || warning == "" && all != "" {
		t.Errorf("warnings are %q, want %q", warnings, warning)
	}
}

func TestPullRequests(t *testing.T) {
	p := newProject(t)
	event := filepath.Join(t.TempDir(), "event.json")
	if err := os.WriteFile(event, []byte(`{"pull_request": {"number": 7, "head": {"sha": "`+p.last+`"}}}`), 0o644); err != nil {
		t.Fatal(err)
	}
	plain, merged := p.detached(t, p.last), p.detached(t, p.last)
	merged.Merge("origin/main")
	for name, c := range map[string]struct{ env, system string }{
		"multibranch": {"BUILD_NUMBER=3 BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_TARGET=main CHANGE_BRANCH=feature/fast CHANGE_FORK=dev CHANGE_AUTHOR=dev", "jenkins"},
		"ghprb": {"BUILD_NUMBER=3 ghprbPullId=7 ghprbTargetBranch=main ghprbSourceBranch=feature/fast ghprbPullAuthorLogin=dev " +
			"sha1=origin/pr/7/merge GIT_BRANCH=origin/pr/7/merge ghprbActualCommit=" + p.last, "jenkins"},
		"gerrit": {"BUILD_NUMBER=3 GERRIT_EVENT_TYPE=patchset-created GERRIT_CHANGE_NUMBER=7 GERRIT_BRANCH=main GERRIT_TOPIC=feature/fast " +
			"GERRIT_PATCHSET_UPLOADER_NAME=dev GERRIT_PATCHSET_REVISION=" + p.last, "jenkins"},
		"gitlab plugin": {"BUILD_NUMBER=3 gitlabMergeRequestIid=7 gitlabTargetBranch=main gitlabSourceBranch=feature/fast gitlabUserName=dev", "jenkins"},
		"github": {"GITHUB_ACTIONS=true GITHUB_REF=refs/pull/7/merge GITHUB_BASE_REF=main GITHUB_HEAD_REF=feature/fast GITHUB_ACTOR=dev " +
			"GITHUB_EVENT_PATH=" + event, "github"},
		"gitlab": {"GITLAB_CI=true CI_MERGE_REQUEST_IID=7 CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main GITLAB_USER_LOGIN=dev " +
			"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=feature/fast CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=" + p.last, "gitlab"},
	} {
		t.Run(name, func(t *testing.T) {
			setEnv(t, c.env)
			want := result.Source{Commit: p.last, Branch: "feature/fast", Author: "dev", CI: c.system, PullRequest: "7", Target: "main", MergeBase: p.fork}
			expect(t, plain.Dir, "", want, "")
			want.MergeBase = p.tip
			expect(t, merged.Dir, "", want, "")
		})
	}
}

func TestMainBuilds(t *testing.T) {
	p := newProject(t)
	clone := p.detached(t, p.fork)
	for name, c := range map[string]struct{ env, system, branch string }{
		"multibranch":   {"BUILD_NUMBER=3 BRANCH_NAME=main BRANCH_IS_PRIMARY=true", "jenkins", "main"},
		"freestyle":     {"BUILD_NUMBER=3 GIT_BRANCH=origin/release/1.2", "jenkins", "release/1.2"},
		"full ref":      {"BUILD_NUMBER=3 GIT_BRANCH=refs/remotes/origin/main", "jenkins", "main"},
		"tag":           {"BUILD_NUMBER=3 BRANCH_NAME=v1 TAG_NAME=v1", "jenkins", ""},
		"gerrit merged": {"BUILD_NUMBER=3 GERRIT_EVENT_TYPE=change-merged GERRIT_CHANGE_NUMBER=7 GERRIT_REFSPEC=refs/changes/07/7/2 GERRIT_BRANCH=main", "jenkins", "main"},
		"github":        {"GITHUB_ACTIONS=true GITHUB_REF=refs/heads/main GITHUB_BASE_REF=", "github", "main"},
		"gitlab":        {"GITLAB_CI=true CI_COMMIT_BRANCH=main", "gitlab", "main"},
		"azure":         {"TF_BUILD=True BUILD_REASON=IndividualCI BUILD_SOURCEBRANCH=refs/heads/release/1.2", "azure", "release/1.2"},
		"buildkite":     {"BUILDKITE=true BUILDKITE_PULL_REQUEST=false BUILDKITE_BRANCH=main", "buildkite", "main"},
		"by hand":       {"BRANCH_NAME=stray JOB_URL=http://ci.example.com/job/x/", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			setEnv(t, c.env)
			expect(t, clone.Dir, "", result.Source{Commit: p.fork, Branch: c.branch, CI: c.system}, "")
		})
	}
}

func TestPullRequestKnownOnlyByItsRef(t *testing.T) {
	clone := newProject(t).Clone(t)
	for _, env := range []string{
		"BUILD_NUMBER=3 GIT_BRANCH=origin/pr/7/merge",
		"BUILD_NUMBER=3 GERRIT_REFSPEC=refs/changes/07/7/2",
		"GITHUB_ACTIONS=true GITHUB_REF=refs/heads/gh-readonly-queue/main/pr-7-0123abc",
		"CHANGE_ID=7",
	} {
		t.Run(env, func(t *testing.T) {
			setEnv(t, env)
			if src, _ := Detect(t.Context(), clone.Dir, ""); src.PullRequest != "7" {
				t.Errorf("got %+v", src)
			}
		})
	}
}

func TestBaseRef(t *testing.T) {
	p := newProject(t)
	p.Git("tag", "v1", p.first)
	clone := p.detached(t, p.last)
	want := result.Source{Commit: p.last, Branch: "feature/fast", Target: "main", MergeBase: p.fork}
	for _, ref := range []string{"main", "origin/main", "refs/remotes/origin/main", "refs/heads/main"} {
		expect(t, clone.Dir, ref, want, "")
	}

	clone.Git("branch", "main", p.root) // left from an earlier build
	expect(t, clone.Dir, "main", want, "")
	expect(t, clone.Dir, "refs/heads/main", want, "")

	want.Target, want.MergeBase = "", p.first
	for _, ref := range []string{"v1", "HEAD~1", p.first} {
		expect(t, clone.Dir, ref, want, "")
	}

	want.Target, want.MergeBase = "mian", ""
	expect(t, clone.Dir, "mian", want, "no merge base with mian")
}

func TestShallowClone(t *testing.T) {
	p := newProject(t)
	clone := p.Clone(t, "--depth=1", "--branch=feature/fast")
	setEnv(t, "CHANGE_ID=7 CHANGE_TARGET=main")
	want := result.Source{Commit: p.last, PullRequest: "7", Target: "main", Shallow: true}
	const remedy = "git fetch --unshallow origin +refs/heads/main:refs/remotes/origin/main"
	expect(t, clone.Dir, "", want, remedy)
	expect(t, clone.Dir, "origin/main", want, remedy)
	if _, warnings := Detect(t.Context(), clone.Dir, "HEAD~1"); len(warnings) != 1 || !strings.HasSuffix(warnings[0], "git fetch --unshallow origin") {
		t.Errorf("a revision is not a branch to fetch: %q", warnings)
	}

	clone.Git(strings.Fields(remedy)[1:]...)
	want.Shallow, want.MergeBase = false, p.fork
	expect(t, clone.Dir, "", want, "")
}

func TestMergeBaseWithoutTheTargetBranch(t *testing.T) {
	p := newProject(t)
	p.Git("checkout", "-qb", "pull")
	merge := p.Merge("feature/fast")
	for name, c := range map[string]struct{ env, branch, want string }{
		"github": {"GITHUB_ACTIONS=true GITHUB_REF=refs/pull/7/merge GITHUB_BASE_REF=main GITHUB_SHA=" + merge, "pull", p.tip},
		"gitlab": {"GITLAB_CI=true CI_MERGE_REQUEST_IID=7 CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main CI_MERGE_REQUEST_DIFF_BASE_SHA=" + p.fork, "feature/fast", p.fork},
	} {
		t.Run(name, func(t *testing.T) {
			setEnv(t, c.env)
			if src, warnings := Detect(t.Context(), p.Clone(t, "--depth=3", "--branch="+c.branch).Dir, ""); src.MergeBase != c.want {
				t.Errorf("got %+v, %q; want the merge base %s", src, warnings, c.want)
			}
		})
	}
}

func TestWithoutCommits(t *testing.T) {
	empty := gitrepo.New(t)
	expect(t, empty.Dir, "", result.Source{Branch: "main"}, "")
	expect(t, t.TempDir(), "", result.Source{}, "")
	expect(t, t.TempDir(), "main", result.Source{Target: "main"}, "not in a git checkout")

	t.Setenv("PATH", "")
	setEnv(t, "BUILD_NUMBER=3 BUILD_USER=dev GIT_BRANCH=origin/main GIT_COMMIT=abc")
	expect(t, empty.Dir, "", result.Source{Commit: "abc", Branch: "main", CI: "jenkins", Author: "dev"}, "")
}

func TestReportURL(t *testing.T) {
	gitrepo.Isolate(t)
	const job = "http://ci.example.com/job/p/job/feature%252Ffast/"
	const jenkins = "BUILD_NUMBER=3 WORKSPACE=/ws "
	for _, c := range []struct{ env, out, want string }{
		{jenkins + "JOB_URL=" + job + " BUILD_URL=" + job + "3/", "/ws/wiregauge-out", job + "3/artifact/wiregauge-out/report.html"},
		{jenkins + "JOB_URL=" + job, "/ws/my out", job + "ws/my%20out/report.html"},
		{jenkins + "JOB_URL=" + job, "/elsewhere", ""},
		{jenkins, "/ws/out", ""},
		{"GITLAB_CI=true CI_PROJECT_DIR=/ws CI_JOB_URL=http://git.example.com/p/-/jobs/9", "/ws/out", "http://git.example.com/p/-/jobs/9/artifacts/file/out/report.html"},
	} {
		t.Run(c.out, func(t *testing.T) {
			setEnv(t, c.env)
			if got := ReportURL(c.out); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
