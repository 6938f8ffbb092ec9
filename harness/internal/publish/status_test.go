package publish

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestWhereGitLabGetsTheStatus(t *testing.T) {
	const own = "refs/merge-requests/7/head"
	pipeline := func(commit string) string {
		return fmt.Sprintf(`3, "head_pipeline": {"project_id": 1, "ref": %q, "sha": %q}`, own, commit)
	}
	for name, c := range map[string]struct {
		source, fork, ref string
		unseen            bool
	}{
		"a branch of the project":        {source: "1", ref: "main"},
		"a fork that the token may mark": {source: "2", fork: "2", ref: "main"},
		"any other fork":                 {source: "3", ref: own, unseen: true},
		"a deleted fork":                 {source: "null", ref: own, unseen: true},
		"a pipeline in the project":      {source: pipeline(strings.Repeat("a", 40)), ref: own},
		"an earlier push's pipeline":     {source: pipeline("bbbbbbb"), ref: own, unseen: true},
	} {
		s := newStandIn(t, GitLab)
		s.more = `"source_branch": "main", "source_project_id": ` + c.source
		did, err := s.post(t, Report{Summary: "green", Commit: s.head}, Options{Name: "wiregauge", Status: true})
		if err != nil || len(s.statuses) != 1 || s.statuses[0]["fork"] != c.fork || s.statuses[0]["ref"] != c.ref || strings.Contains(did, "not on the merge request") != c.unseen {
			t.Errorf("%s: %q, %v; statuses %v", name, did, err, s.statuses)
		}
	}
}

func TestWhyAStatusIsRefused(t *testing.T) {
	for _, kind := range []Server{GitHub, GitLab, Gitea} {
		s := newStandIn(t, kind)
		expect := func(commit, want string) {
			t.Helper()
			_, err := s.post(t, Report{Summary: "green", Commit: commit}, Options{Name: "wiregauge", Status: true})
			if said := fmt.Sprint(err); !strings.Contains(said, want) || strings.Contains(said, "token") != strings.Contains(want, "token") {
				t.Errorf("%s: got %v, want %q", kind, err, want)
			}
		}
		expect("", "names no commit")
		expect("1111111", "know commit 1111111")
		s.refuseAt("/statuses/", http.StatusNotFound)
		expect(s.head, "token needs write access")
	}
}
