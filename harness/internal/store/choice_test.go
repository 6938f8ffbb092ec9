package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// checkout makes the current folder a clone whose main has five commits.
func checkout(t *testing.T) (git func(args ...string) string, commits []string) {
	program, dir := testenv.Need(t, "git", "git"), t.TempDir()
	t.Chdir(dir)
	git = func(args ...string) string {
		t.Helper()
		out := testenv.Run(t, "", []string{"GIT_CONFIG_GLOBAL=/dev/null"}, append([]string{program, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		if out.Code != 0 {
			t.Fatal(out)
		}
		return strings.TrimSpace(out.Stdout)
	}
	git("init", "-q", "-b", "main")
	for i := range 5 {
		git("commit", "-q", "--allow-empty", "-m", fmt.Sprint(i))
		commits = append(commits, git("rev-parse", "HEAD"))
	}
	return git, commits
}

func pullRequest(target, base string) result.Source {
	return result.Source{PullRequest: "7", Branch: "feature", Target: target, MergeBase: base}
}

// expectChoice checks the baseline of a case, 0 for none, and what is said of it.
func (p project) expectChoice(name string, src result.Source, id string, want float64, says string) {
	p.Helper()
	set := p.open(src)
	stored, err := set.Lookup(keyOf(id), seconds)
	said := strings.Join(set.Warnings(), "")
	if stored.Lack.Is(cause.NoneOnTarget) {
		said += "only another branch has one"
	}
	if err != nil {
		said = "error: " + err.Error()
	}
	if valueOf(stored) != want || !strings.Contains(said, says) || says == "" && said != "" {
		p.Errorf("%s: got %v, %q; want %v, %q", name, valueOf(stored), said, want, says)
	}
}

func TestChoiceOfBaseline(t *testing.T) {
	_, c := checkout(t)
	p := newProject(t)
	p.refresh(result.Source{Branch: "main", Commit: c[1]}, measured("a", 1))
	p.refresh(result.Source{Branch: "main", Commit: c[3]}, measured("a", 3))
	p.refresh(result.Source{Branch: "release", Commit: c[2]}, measured("a", 20))
	p.refresh(result.Source{Branch: "feature", Commit: strings.Repeat("f", 40)}, measured("a", 99))
	for name, tc := range map[string]struct {
		src  result.Source
		want float64
		says string
	}{
		"main":                     {onMain, 3, ""},
		"own branch":               {result.Source{Branch: "feature"}, 99, ""},
		"branch with none":         {result.Source{Branch: "topic"}, 3, "where topic has no baseline of its own, the newest baselines of main"},
		"no git":                   {result.Source{}, 3, ""},
		"forked before a refresh":  {pullRequest("main", c[2]), 1, ""},
		"forked at a refresh":      {pullRequest("main", c[3]), 3, ""},
		"forked after it":          {pullRequest("main", c[4]), 3, ""},
		"forked before them all":   {pullRequest("main", c[0]), 3, "no baseline was in force at the merge base"},
		"another target":           {pullRequest("release", c[4]), 20, ""},
		"target forked from main":  {pullRequest("stable", c[1]), 1, "those of main at the merge base"},
		"target with nothing":      {pullRequest("stable", ""), 0, "only another branch has one"},
		"by hand, with --base-ref": {result.Source{Branch: "feature", Target: "main", MergeBase: c[2]}, 1, ""},
	} {
		p.expectChoice(name, tc.src, "a", tc.want, tc.says)
	}
}

func TestAnUnknownMergeBaseIsNeverGuessed(t *testing.T) {
	git, c := checkout(t)
	origin := "file://" + git("rev-parse", "--show-toplevel")
	p := newProject(t)
	p.refresh(result.Source{Branch: "main", Commit: c[0]}, measured("a", 1))
	p.refresh(result.Source{Branch: "main", Commit: c[3]}, measured("a", 3), measured("once", 5))
	p.expectChoice("the head holds the newest", pullRequest("main", ""), "a", 3, "")

	git("checkout", "-q", "-b", "feature", c[2])
	p.expectChoice("forked earlier", pullRequest("main", ""), "a", 0, "error: cannot tell which baseline of a applies")
	p.expectChoice("no target is named", pullRequest("", ""), "a", 0, "error: cannot tell")
	p.expectChoice("only one to choose", pullRequest("main", ""), "once", 5, "the merge base is not known")

	shallow := func(base string) result.Source {
		src := pullRequest("main", base)
		src.Shallow = true
		return src
	}
	git("clone", "-q", "--depth=3", "--branch=main", origin, "three")
	git("clone", "-q", "--depth=1", "--branch=main", origin, "one")
	git("clone", "-q", "--depth=1", "--branch=feature", origin, "head")
	t.Chdir("three")
	p.expectChoice("shallow, with a refresh after the fork", shallow(c[2]), "a", 1, "")
	t.Chdir("../one")
	p.expectChoice("shallow, with both beyond its edge", shallow(c[4]), "a", 3, "")
	t.Chdir("../head")
	p.expectChoice("shallow, without the target", shallow(c[2]), "a", 0, "error: cannot tell")
}

func TestACaseAddedOnTheTargetIsNotMissingFromAnOlderChange(t *testing.T) {
	_, c := checkout(t)
	p := newProject(t)
	p.refresh(result.Source{Branch: "main", Commit: c[1]}, measured("a", 1))
	p.refresh(result.Source{Branch: "main", Commit: c[3]}, measured("a", 1), measured("added", 1))
	for base, want := range map[string]int{c[2]: 1, c[4]: 2} {
		if keys := must(p.open(pullRequest("main", base)).InForce("zen3"))(t); len(keys) != want {
			t.Errorf("got %v, want %d keys", keys, want)
		}
	}
}

func TestRetiredUntilItHasABaselineAgain(t *testing.T) {
	p := newProject(t)
	p.Force = false
	must(p.Retire(t.Context(), "paired"))(t)
	if set := p.open(onMain); !set.Retired("paired/8") || set.Retired("other/8") {
		t.Error("a store with no baselines cannot retire a paired case, or retires all")
	}
	p.refresh(onMain, measured("paired/8", 1))
	if p.open(onMain).Retired("paired/8") {
		t.Error("it is still retired")
	}
	if _, err := p.Retire(t.Context(), "typo"); err == nil {
		t.Error("a mistyped case was retired")
	}
}
