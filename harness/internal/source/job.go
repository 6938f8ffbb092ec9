package source

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// ciEnv is what a CI system's environment says about the build.
type ciEnv struct {
	system string
	author string
	branch string
	commit string // for a pull request its own last commit, which HEAD need not be

	pullRequest string
	target      string
	// fork is a revision on the target that the pull request rests on, for
	// clones that lack the target branch.
	fork string
	// merge is the commit in which the server has merged the pull request into
	// its target, which is its first parent.
	merge string
	// mergesOnAgent is set where HEAD may be a merge that was made for this build, and
	// no variable names the pull request's commit. fetchedAs is its remote branch then.
	mergesOnAgent bool
	fetchedAs     string
	// reusesClone is set where the target branch may be as an earlier build left it,
	// and fetchesChangeOnly for the plugins under which it usually is.
	reusesClone, fetchesChangeOnly bool

	url       string
	workspace string
	files     string // where the workspace's files are served
}

// pullRef matches the names under which servers offer a pull request.
var pullRef = lazy.Compile(`^(?:refs/)?(?:(?:pr|pull|merge-requests)/(\d+)/(?:merge|head|train)|changes/\d+/(\d+)/\d+|PR-(\d+))$`)

// queueRef matches the branch on which GitHub's merge queue tries a pull request.
var queueRef = lazy.Compile(`^gh-readonly-queue/(.+)/pr-(\d+)-([0-9a-f]+)$`)

func currentJob() ciEnv {
	j := jobOfSystem()
	// The queue's branch rests on the pull requests that are ahead of this one.
	if m := queueRef().FindStringSubmatch(j.branch); m != nil {
		j.target, j.pullRequest, j.fork = m[1], m[2], m[3]
	}
	return j
}

func jobOfSystem() ciEnv {
	switch {
	case os.Getenv("GITHUB_ACTIONS") == "true":
		return githubJob()
	case os.Getenv("GITLAB_CI") == "true":
		return gitlabJob()
	case Env("TF_BUILD") != "":
		return azureJob()
	case os.Getenv("BUILDKITE") == "true":
		return buildkiteJob()
	}
	return jenkinsJob()
}

// Env gives the first of the variables that has a value.
func Env(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

func pullNumber(ref string) string {
	if m := pullRef().FindStringSubmatch(ref); m != nil {
		return cmp.Or(m[1:]...)
	}
	return ""
}

// joinURL appends a path to a URL that may be unset. The URL is kept byte for
// byte: Jenkins escapes a branch's slash twice, and parsing could undo that.
func joinURL(base, path string) string {
	if base == "" {
		return ""
	}
	return strings.TrimSuffix(base, "/") + "/" + path
}

// ReportURL gives the address at which CI will serve the report.html in the
// folder out, or "" where it will not.
func ReportURL(out string) string {
	j := currentJob()
	workspace, err := filepath.Abs(j.workspace)
	if err != nil {
		return ""
	}
	page, err := filepath.Abs(filepath.Join(out, "report.html"))
	if err != nil {
		return ""
	}
	path, err := filepath.Rel(workspace, page)
	if err != nil || !filepath.IsLocal(path) {
		return ""
	}
	return joinURL(j.files, (&url.URL{Path: path}).EscapedPath())
}
