package source

import (
	"cmp"
	"regexp"
)

// gerritBranch matches the branch that a multibranch pipeline makes of a
// Gerrit change, such as 34/1234/2.
var gerritBranch = regexp.MustCompile(`^(?:(?:refs/)?changes/)?\d\d/(\d+)/\d+$`)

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
	switch change := gerritBranch.FindStringSubmatch(env("CHANGE_TARGET")); {
	case change != nil:
		// The Gerrit Code Review plugin names the change itself as its target.
		return job{
			pullRequest: change[1], target: env("GERRIT_BRANCH"), commit: env("GERRIT_PATCHSET_REVISION"),
			branch: env("GERRIT_TOPIC"), author: env("GERRIT_PATCHSET_UPLOADER_NAME", "GERRIT_CHANGE_OWNER_NAME"),
		}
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
