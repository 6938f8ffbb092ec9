package source

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"strings"
)

// githubJob also serves Gitea and Forgejo, whose jobs have GitHub's variables.
func githubJob() ciEnv {
	j := ciEnv{system: "github", author: Env("GITHUB_TRIGGERING_ACTOR", "GITHUB_ACTOR"), commit: Env("GITHUB_SHA")}
	run := Env("GITHUB_RUN_ID")
	if Env("GITEA_ACTIONS", "FORGEJO_ACTIONS") != "" {
		j.system, run = "gitea", Env("GITHUB_RUN_NUMBER") // its pages count the runs of each repository
	}
	if run != "" {
		j.url = joinURL(Env("GITHUB_SERVER_URL"), Env("GITHUB_REPOSITORY")+"/actions/runs/"+run)
	}
	ref := Env("GITHUB_REF")
	if pullNumber(ref) == "" && Env("GITHUB_BASE_REF") == "" {
		j.branch = headName(ref)
		return j
	}
	j.merge = mergeAt(ref, j.commit)
	number, head := githubEvent()
	j.pullRequest, j.commit = cmp.Or(pullNumber(ref), number, "unknown"), cmp.Or(head, j.commit)
	j.target, j.branch = Env("GITHUB_BASE_REF"), Env("GITHUB_HEAD_REF")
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
	text, err := os.ReadFile(Env("GITHUB_EVENT_PATH"))
	if err != nil || json.Unmarshal(text, &event) != nil {
		return "", ""
	}
	return event.PullRequest.Number.String(), event.PullRequest.Head.SHA
}

func gitlabJob() ciEnv {
	return ciEnv{
		system: "gitlab",
		author: Env("GITLAB_USER_NAME", "GITLAB_USER_LOGIN"),
		branch: Env("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_BRANCH"),
		commit: Env("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "CI_COMMIT_SHA"),

		pullRequest: Env("CI_MERGE_REQUEST_IID", "CI_EXTERNAL_PULL_REQUEST_IID"),
		target:      Env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME"),
		fork:        Env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA"),

		url:       Env("CI_JOB_URL"),
		workspace: Env("CI_PROJECT_DIR"),
		files:     joinURL(Env("CI_JOB_URL"), "artifacts/file/"),
	}
}

func azureJob() ciEnv {
	j := ciEnv{system: "azure", author: Env("BUILD_REQUESTEDFOR"), commit: Env("BUILD_SOURCEVERSION")}
	if id := Env("BUILD_BUILDID"); id != "" {
		j.url = joinURL(Env("SYSTEM_COLLECTIONURI"), url.PathEscape(Env("SYSTEM_TEAMPROJECT"))+"/_build/results?buildId="+id)
	}
	ref := Env("BUILD_SOURCEBRANCH")
	// For a repository on GitHub, the id is not the number that people see.
	j.pullRequest = cmp.Or(Env("SYSTEM_PULLREQUEST_PULLREQUESTNUMBER", "SYSTEM_PULLREQUEST_PULLREQUESTID"), pullNumber(ref))
	if j.pullRequest == "" && Env("BUILD_REASON") != "PullRequest" {
		j.branch = headName(ref)
		return j
	}
	j.merge = mergeAt(ref, cmp.Or(j.commit, "HEAD"))
	j.pullRequest, j.commit = cmp.Or(j.pullRequest, "unknown"), Env("SYSTEM_PULLREQUEST_SOURCECOMMITID", "BUILD_SOURCEVERSION")
	j.target, j.branch = Env("SYSTEM_PULLREQUEST_TARGETBRANCH"), branchName(Env("SYSTEM_PULLREQUEST_SOURCEBRANCH"))
	return j
}

func buildkiteJob() ciEnv {
	j := ciEnv{system: "buildkite", author: Env("BUILDKITE_BUILD_CREATOR", "BUILDKITE_BUILD_AUTHOR"), url: Env("BUILDKITE_BUILD_URL")}
	if commit := Env("BUILDKITE_COMMIT"); commit != "HEAD" { // as it is for a build that was started by hand
		j.commit = commit
	}
	if Env("BUILDKITE_TAG") == "" {
		j.branch = Env("BUILDKITE_BRANCH")
	}
	if number := Env("BUILDKITE_PULL_REQUEST"); number != "" && number != "false" {
		j.pullRequest, j.target = number, Env("BUILDKITE_PULL_REQUEST_BASE_BRANCH")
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
