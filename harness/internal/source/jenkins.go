package source

import (
	"cmp"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// gerritBranch matches the branch that a multibranch pipeline makes of a
// Gerrit change, such as 34/1234/2.
var gerritBranch = lazy.Compile(`^(?:(?:refs/)?changes/)?\d\d/(\d+)/\d+$`)

// jenkinsJob also serves a run by hand, which has no BUILD_NUMBER. A pull
// request's variables count even then, since mistaking one for a main build
// would let it write to the store.
func jenkinsJob() ciEnv {
	j := jenkinsPullRequest()
	j.reusesClone, j.mergesOnAgent = true, j.commit == ""
	if Env("BUILD_NUMBER") == "" {
		return j
	}
	j.system = "jenkins"
	j.author = cmp.Or(Env("BUILD_USER", "BUILD_USER_ID"), j.author)
	if j.pullRequest == "" {
		if Env("TAG_NAME") == "" {
			j.branch = branchName(Env("BRANCH_NAME", "GERRIT_BRANCH", "GERRIT_REFNAME", "GIT_BRANCH", "GIT_LOCAL_BRANCH"))
		}
		j.pullRequest = cmp.Or(pullNumber(j.branch), pullNumber(branchName(Env("sha1"))), pullNumber(Env("GERRIT_REFSPEC")))
		if j.pullRequest != "" {
			j.merge = cmp.Or(mergeAt(j.branch, "HEAD"), mergeAt(Env("sha1"), Env("sha1")))
		}
		if Env("GERRIT_EVENT_TYPE") == "change-merged" {
			j.pullRequest = ""
		}
		if j.pullRequest == "" { // or else it may be a merge
			j.commit = Env("GIT_COMMIT")
		}
	}
	j.url, j.workspace = Env("BUILD_URL"), Env("WORKSPACE")
	j.files = cmp.Or(joinURL(j.url, "artifact/"), joinURL(Env("JOB_URL"), "ws/"))
	return j
}

func jenkinsPullRequest() ciEnv {
	switch change := gerritBranch().FindStringSubmatch(Env("CHANGE_TARGET")); {
	case change != nil:
		// The Gerrit Code Review plugin names the change itself as its target.
		return ciEnv{
			pullRequest: change[1], target: Env("GERRIT_BRANCH"), commit: Env("GERRIT_PATCHSET_REVISION"),
			branch: Env("GERRIT_TOPIC"), author: Env("GERRIT_PATCHSET_UPLOADER_NAME", "GERRIT_CHANGE_OWNER_NAME"),
		}
	case Env("CHANGE_ID") != "":
		return ciEnv{
			pullRequest: Env("CHANGE_ID"), target: Env("CHANGE_TARGET"), fetchedAs: Env("BRANCH_NAME"),
			branch: Env("CHANGE_BRANCH", "BRANCH_NAME"), author: Env("CHANGE_AUTHOR_DISPLAY_NAME", "CHANGE_AUTHOR"),
		}
	case Env("ghprbPullId") != "":
		return ciEnv{
			pullRequest: Env("ghprbPullId"), target: Env("ghprbTargetBranch"), commit: Env("ghprbActualCommit"),
			branch: Env("ghprbSourceBranch"), author: Env("ghprbTriggerAuthorLogin", "ghprbPullAuthorLogin"),
			merge: mergeAt(Env("sha1"), Env("sha1")), fetchesChangeOnly: true,
		}
	case Env("GERRIT_CHANGE_NUMBER", "GERRIT_CHANGE_ID") != "" && Env("GERRIT_EVENT_TYPE") != "change-merged":
		return ciEnv{
			pullRequest: Env("GERRIT_CHANGE_NUMBER", "GERRIT_CHANGE_ID"), target: Env("GERRIT_BRANCH"),
			commit: Env("GERRIT_PATCHSET_REVISION"), branch: Env("GERRIT_TOPIC"),
			author: Env("GERRIT_PATCHSET_UPLOADER_NAME", "GERRIT_CHANGE_OWNER_NAME"), fetchesChangeOnly: true,
		}
	case Env("gitlabMergeRequestIid") != "":
		return ciEnv{
			pullRequest: Env("gitlabMergeRequestIid"), target: Env("gitlabTargetBranch"),
			commit: Env("gitlabMergeRequestLastCommit"), branch: Env("gitlabSourceBranch"), author: Env("gitlabUserName"),
		}
	}
	return ciEnv{}
}
