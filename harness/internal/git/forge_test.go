package git

import (
	"slices"
	"testing"
)

const someID = "0123456789ab"

func TestARemoteGivesItsForgeAndNoCredential(t *testing.T) {
	for address, want := range map[string]string{
		"https://github.com/o/r.git":                  "https://github.com/o/r/commit/" + someID,
		"git@github.com:o/r.git":                      "https://github.com/o/r/commit/" + someID,
		"ssh://git@ssh.github.com:443/o/r":            "https://github.com/o/r/commit/" + someID,
		"https://s3cret@github.com/o/r/":              "https://github.com/o/r/commit/" + someID,
		"https://ci:s3@cret@gitlab.com/g/sub/r.git":   "https://gitlab.com/g/sub/r/-/commit/" + someID,
		"https://gitlab.com/g/r.git?token=s3cret":     "https://gitlab.com/g/r/-/commit/" + someID,
		"ssh://git@gitlab.example.org:2222/g/r.git":   "https://gitlab.example.org/g/r/-/commit/" + someID,
		"http://u:s3cret@gitea.example:3000/in/o/r":   "http://gitea.example:3000/in/o/r/commit/" + someID,
		"https://gitlab.example:12/s3cret@x.test/o/r": "",
		"https://git.example.org/o/r.git":             "",
		"github-work:o/r.git":                         "",
		"github.com/o/r":                              "", // a folder
		"/srv/github.com/r.git":                       "",
		"":                                            "",
	} {
		if got := ForgeOf(address, slices.Values([]Commit{})).Commit(someID); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

func TestAMergeNamesItsPullRequest(t *testing.T) {
	const unnamed, home = "git@code.example.org:o/r.git", "https://code.example.org/o/r"
	gitLabMerge := Commit{Subject: "Merge branch 'b' into 'main'", Body: "Check bounds\n\nCloses #3\n\nSee merge request o/r!7\n"}
	for _, tc := range []struct {
		remote string
		commit Commit
		want   PullRequest
	}{
		{unnamed, Commit{Subject: "Merge pull request #7 from o/b", Body: "Check bounds\n"}, PullRequest{"#7", "Check bounds", home + "/pull/7"}},
		{unnamed, gitLabMerge, PullRequest{"!7", "Check bounds", home + "/-/merge_requests/7"}},
		{unnamed, Commit{Subject: "Merge pull request 'Check bounds' (#7) from b into main"}, PullRequest{"#7", "Check bounds", home + "/pulls/7"}},
		{unnamed, Commit{Subject: "Check bounds (#7)", Body: "Reviewed-on: " + home + "/pulls/7\n"}, PullRequest{"#7", "Check bounds", home + "/pulls/7"}},
		{unnamed, Commit{Subject: "Check bounds (#7)"}, PullRequest{"#7", "Check bounds", ""}},
		{"git@github.com:o/r", Commit{Subject: "Check bounds (#7)"}, PullRequest{"#7", "Check bounds", "https://github.com/o/r/pull/7"}},
		{"git@github.com:o/r", gitLabMerge, PullRequest{"!7", "Check bounds", ""}},
		{"git@gitlab.com:o/r", Commit{Subject: "Check bounds (#3)"}, PullRequest{Title: "Check bounds (#3)"}},
	} {
		if got := ForgeOf(tc.remote, slices.Values([]Commit{tc.commit})).PullRequest(tc.commit); got != tc.want {
			t.Errorf("%q on %s: got %+v, want %+v", tc.commit.Subject, tc.remote, got, tc.want)
		}
	}
}
