package source

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// job is what a CI system's environment says about the build.
type job struct {
	system string
	author string
	branch string
	commit string // for a pull request its own last commit, which HEAD need not be

	pullRequest string
	target      string
	// fork is a revision on the target that the pull request rests on, for
	// clones that lack the target branch.
	fork string

	url       string
	workspace string
	files     string // where the workspace's files are served
}

// pullRef matches the names under which servers offer a pull request.
var pullRef = regexp.MustCompile(`^(?:refs/)?(?:(?:pr|pull|merge-requests)/(\d+)/(?:merge|head)|changes/\d+/(\d+)/\d+|PR-(\d+))$`)

// queueRef matches the branch on which GitHub's merge queue tries a pull request.
var queueRef = regexp.MustCompile(`^gh-readonly-queue/(.+)/pr-(\d+)-[0-9a-f]+$`)

func currentJob() job {
	switch {
	case os.Getenv("GITHUB_ACTIONS") == "true":
		return githubJob()
	case os.Getenv("GITLAB_CI") == "true":
		return gitlabJob()
	}
	return jenkinsJob()
}

// env gives the first of the variables that has a value.
func env(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

// jenkinsJob also serves a run by hand, which has no BUILD_NUMBER. A pull
// request's variables count even then, since mistaking one for a main build
// would let it write to the store.
func jenkinsJob() job {
	j := jenkinsPullRequest()
	if env("BUILD_NUMBER") == "" {
		return j
	}
	j.system = "jenkins"
	j.author = cmp.Or(env("BUILD_USER", "BUILD_USER_ID"), j.author)
	if j.pullRequest == "" {
		j.commit = env("GIT_COMMIT")
		if env("TAG_NAME") == "" {
			j.branch = branchName(env("BRANCH_NAME", "GERRIT_BRANCH", "GERRIT_REFNAME", "GIT_BRANCH", "GIT_LOCAL_BRANCH"))
		}
		j.pullRequest = cmp.Or(pullNumber(j.branch), pullNumber(branchName(env("sha1"))), pullNumber(env("GERRIT_REFSPEC")))
		if env("GERRIT_EVENT_TYPE") == "change-merged" {
			j.pullRequest = ""
		}
	}
	j.url, j.workspace = env("BUILD_URL"), env("WORKSPACE")
	j.files = cmp.Or(below(j.url, "artifact/"), below(env("JOB_URL"), "ws/"))
	return j
}

func jenkinsPullRequest() job {
	switch {
	case env("CHANGE_ID") != "":
		return job{
			pullRequest: env("CHANGE_ID"), target: env("CHANGE_TARGET"),
			branch: env("CHANGE_BRANCH", "BRANCH_NAME"), author: env("CHANGE_AUTHOR_DISPLAY_NAME", "CHANGE_AUTHOR"),
		}
	case env("ghprbPullId") != "":
		return job{
			pullRequest: env("ghprbPullId"), target: env("ghprbTargetBranch"), commit: env("ghprbActualCommit"),
			branch: env("ghprbSourceBranch"), author: env("ghprbTriggerAuthorLogin", "ghprbPullAuthorLogin"),
		}
	case env("GERRIT_CHANGE_NUMBER", "GERRIT_CHANGE_ID") != "" && env("GERRIT_EVENT_TYPE") != "change-merged":
		return job{
			pullRequest: env("GERRIT_CHANGE_NUMBER", "GERRIT_CHANGE_ID"), target: env("GERRIT_BRANCH"),
			commit: env("GERRIT_PATCHSET_REVISION"), branch: env("GERRIT_TOPIC"),
			author: env("GERRIT_PATCHSET_UPLOADER_NAME", "GERRIT_CHANGE_OWNER_NAME"),
		}
	case env("gitlabMergeRequestIid") != "":
		return job{
			pullRequest: env("gitlabMergeRequestIid"), target: env("gitlabTargetBranch"),
			commit: env("gitlabMergeRequestLastCommit"), branch: env("gitlabSourceBranch"), author: env("gitlabUserName"),
		}
	}
	return job{}
}

func pullNumber(ref string) string {
	if m := pullRef.FindStringSubmatch(ref); m != nil {
		return cmp.Or(m[1:]...)
	}
	return ""
}

func githubJob() job {
	j := job{system: "github", author: env("GITHUB_TRIGGERING_ACTOR", "GITHUB_ACTOR"), commit: env("GITHUB_SHA")}
	if run := env("GITHUB_RUN_ID"); run != "" {
		j.url = below(env("GITHUB_SERVER_URL"), env("GITHUB_REPOSITORY")+"/actions/runs/"+run)
	}
	ref := env("GITHUB_REF")
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		j.branch = branch
	}
	if m := queueRef.FindStringSubmatch(j.branch); m != nil {
		j.target, j.pullRequest = m[1], m[2]
	}
	if pullNumber(ref) == "" && env("GITHUB_BASE_REF") == "" {
		return j
	}
	if strings.HasSuffix(ref, "/merge") && j.commit != "" {
		j.fork = j.commit + "^1" // GitHub has merged the pull request into its target
	}
	number, head := githubEvent()
	j.pullRequest, j.commit = cmp.Or(pullNumber(ref), number, "unknown"), cmp.Or(head, j.commit)
	j.target, j.branch = env("GITHUB_BASE_REF"), env("GITHUB_HEAD_REF")
	return j
}

// githubEvent reads what GitHub tells about a pull request only in a file.
func githubEvent() (number, head string) {
	var event struct {
		PullRequest struct {
			Number json.Number
			Head   struct{ SHA string }
		} `json:"pull_request"`
	}
	text, err := os.ReadFile(env("GITHUB_EVENT_PATH"))
	if err != nil || json.Unmarshal(text, &event) != nil {
		return "", ""
	}
	return event.PullRequest.Number.String(), event.PullRequest.Head.SHA
}

func gitlabJob() job {
	return job{
		system: "gitlab",
		author: env("GITLAB_USER_NAME", "GITLAB_USER_LOGIN"),
		branch: env("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_BRANCH"),
		commit: env("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "CI_COMMIT_SHA"),

		pullRequest: env("CI_MERGE_REQUEST_IID", "CI_EXTERNAL_PULL_REQUEST_IID"),
		target:      env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME"),
		fork:        env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA"),

		url:       env("CI_JOB_URL"),
		workspace: env("CI_PROJECT_DIR"),
		files:     below(env("CI_JOB_URL"), "artifacts/file/"),
	}
}

// below appends a path to a URL that may be unset. The URL is kept byte for
// byte: Jenkins escapes a branch's slash twice, and parsing could undo that.
func below(base, path string) string {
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
	return below(j.files, (&url.URL{Path: path}).EscapedPath())
}
