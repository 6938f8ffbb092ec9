package source

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

const waiving = "Add checksums\n\nWiregauge-Waive: shm/put_lat, tcp/* -- they cost 7%"

func TestWaiverForms(t *testing.T) {
	repo := gitrepo.New(t)
	repo.Commit("Start")
	for name, c := range map[string]struct{ body, warning string }{
		"plain":             {body: "Wiregauge-Waive: a/8, b c -- costs 7% -- sadly"},
		"case and space":    {body: "wiregauge-waive :a/8,b c,  --   costs 7% -- sadly  "},
		"quoted":            {body: "Wiregauge-Waive: `a/8`, \"b c\" -- costs 7% -- sadly"},
		"folded, CRLF":      {body: "Wiregauge-Waive: a/8,\r\n  b c -- costs 7%\r\n\t-- sadly\r\nSigned-off-by: x"},
		"earlier paragraph": {body: "Wiregauge-Waive: a/8, b c -- costs 7% -- sadly\n\nSigned-off-by: x"},
		"no percentage":     {"Wiregauge-Waive: a/8 up to 2x -- because", "not a percentage"},
		"no size":           {"Wiregauge-Waive: a/8 up to 0% -- because", "not a percentage"},
		"only a size":       {"Wiregauge-Waive: up to 5% -- because", "names no case"},
		"no reason":         {"Wiregauge-Waive: a/8", "gives no reason"},
		"empty reason":      {"Wiregauge-Waive: a/8 --", "gives no reason"},
		"reason as offered": {"Wiregauge-Waive: a/8 -- THE REASON", "write yours in place of"},
		"no case":           {"Wiregauge-Waive: -- because", "names no case"},
		"misspelt":          {"Wiregauge-Waiver: a/8 -- because", "does not start with Wiregauge-Waive"},
		"no colon":          {"Wiregauge-Waive a/8 -- because", "does not start with Wiregauge-Waive"},
	} {
		repo.Git("checkout", "-q", "--detach", "main")
		repo.Git("commit", "-q", "--allow-empty", "--cleanup=verbatim", "-m", "Subject\n\n"+c.body)
		commit := repo.Git("rev-parse", "HEAD")
		t.Run(name, func(t *testing.T) {
			want := result.Source{Commit: commit, Target: "main", MergeBase: repo.Git("rev-parse", "main")}
			if c.warning == "" {
				want.Waivers = []result.Waiver{{Cases: []string{"a/8", "b c"}, Reason: "costs 7% -- sadly", Author: gitrepo.Author, Commit: commit}}
			}
			expect(t, repo.Dir, "main", want, c.warning)
		})
	}
}

func TestASizeHoldsForTheCasesBeforeIt(t *testing.T) {
	got, err := parseWaiver(`Wiregauge-Waive: a, b UP TO 7.5 %, "c, up to -- d", up to 60%, e -- up to you, "really"`)
	const reason = `up to you, "really"`
	want := []result.Waiver{
		{Cases: []string{"a", "b"}, UpTo: 0.075, Reason: reason},
		{Cases: []string{"c, up to -- d"}, UpTo: 0.6, Reason: reason},
		{Cases: []string{"e"}, Reason: reason},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func waivedBy(t *testing.T, repo *gitrepo.Repo, baseRef string, want []string, warning string) {
	t.Helper()
	src, warnings := Detect(t.Context(), repo.Dir, baseRef)
	var got []string
	for _, waiver := range src.Waivers {
		got = append(got, waiver.Commit)
	}
	if !cmp.Equal(got, want) || !strings.Contains(strings.Join(warnings, "\n"), warning) {
		t.Errorf("waived by %q with warnings %q, want %q and %q", got, warnings, want, warning)
	}
}

func TestWaiverEndsWithItsMerge(t *testing.T) {
	p := newProject(t)
	p.Git("checkout", "-q", "feature/fast")
	waiver := p.Commit(waiving)
	p.Commit("Answer the review")
	p.Merge("main")
	waivedBy(t, p.Repo, "main", []string{waiver}, "")
	waivedBy(t, p.Repo, p.tip, []string{waiver}, "")

	p.Git("checkout", "-q", "main")
	p.Merge("feature/fast")
	waivedBy(t, p.Repo, "", nil, "")
	waivedBy(t, p.Repo, "HEAD^", nil, "ends with its merge")

	p.Git("checkout", "-qb", "next")
	p.Commit("Slow down again")
	waivedBy(t, p.Repo, "main", nil, "")
}

func TestShallowCloneTrustsOnlyTheLastCommit(t *testing.T) {
	repo := gitrepo.New(t)
	repo.Commit("Start")
	repo.Commit(waiving)
	repo.Git("checkout", "-qb", "next")
	own := repo.Commit(waiving)
	clone := repo.Clone(t, "--depth=2", "--branch=next")
	setEnv(t, "CHANGE_ID=7 CHANGE_TARGET=main")
	waivedBy(t, clone, "", []string{own}, "cannot tell whether it has been merged")
}
