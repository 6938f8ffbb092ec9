package source

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"strings"
)

// githubJob also serves Gitea and Forgejo, whose jobs have GitHub's variables.
func githubJob() job {
	j := job{system: "github", author: env("GITHUB_TRIGGERING_ACTOR", "GITHUB_ACTOR"), commit: env("GITHUB_SHA")}
	if env("GITEA_ACTIONS", "FORGEJO_ACTIONS") != "" {
		j.system = "gitea"
	}
	if run := env("GITHUB_RUN_ID"); run != "" {
		j.url = below(env("GITHUB_SERVER_URL"), env("GITHUB_REPOSITORY")+"/actions/runs/"+run)
	}
	ref := env("GITHUB_REF")
	if pullNumber(ref) == "" && env("GITHUB_BASE_REF") == "" {
		j.branch = headName(ref)
		return j
	}
	j.merge = mergeAt(ref, j.commit)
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

func azureJob() job {
	j := job{system: "azure", author: env("BUILD_REQUESTEDFOR"), commit: env("BUILD_SOURCEVERSION")}
	if id := env("BUILD_BUILDID"); id != "" {
		j.url = below(env("SYSTEM_COLLECTIONURI"), url.PathEscape(env("SYSTEM_TEAMPROJECT"))+"/_build/results?buildId="+id)
	}
	ref := env("BUILD_SOURCEBRANCH")
	// For a repository on GitHub, the id is not the number that people see.
	j.pullRequest = cmp.Or(env("SYSTEM_PULLREQUEST_PULLREQUESTNUMBER", "SYSTEM_PULLREQUEST_PULLREQUESTID"), pullNumber(ref))
	if j.pullRequest == "" && env("BUILD_REASON") != "PullRequest" {
		j.branch = headName(ref)
		return j
	}
	j.merge = mergeAt(ref, cmp.Or(j.commit, "HEAD"))
	j.pullRequest, j.commit = cmp.Or(j.pullRequest, "unknown"), env("SYSTEM_PULLREQUEST_SOURCECOMMITID", "BUILD_SOURCEVERSION")
	j.target, j.branch = env("SYSTEM_PULLREQUEST_TARGETBRANCH"), branchName(env("SYSTEM_PULLREQUEST_SOURCEBRANCH"))
	return j
}

func buildkiteJob() job {
	j := job{system: "buildkite", author: env("BUILDKITE_BUILD_CREATOR", "BUILDKITE_BUILD_AUTHOR"), url: env("BUILDKITE_BUILD_URL")}
	if commit := env("BUILDKITE_COMMIT"); commit != "HEAD" { // as it is for a build that was started by hand
		j.commit = commit
	}
	if env("BUILDKITE_TAG") == "" {
		j.branch = env("BUILDKITE_BRANCH")
	}
	if number := env("BUILDKITE_PULL_REQUEST"); number != "" && number != "false" {
		j.pullRequest, j.target = number, env("BUILDKITE_PULL_REQUEST_BASE_BRANCH")
	}
	return j
}

// headName gives the branch that a full ref names, or "" for a tag.
func headName(ref string) string {
	if name, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch {
		return name
	}
	return ""
}

// mergeAt gives commit if ref is where servers offer a pull request merged.
func mergeAt(ref, commit string) string {
	if strings.HasSuffix(ref, "/merge") {
		return commit
	}
	return ""
}
