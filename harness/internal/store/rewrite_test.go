package store

import (
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestABaselineOutlivesARewriteOfItsBranch(t *testing.T) {
	const rewritten = "main no longer has its commit"
	git, c := checkout(t)
	origin := "file://" + git("rev-parse", "--show-toplevel")
	p := newProject(t)
	p.refresh(mainAt(c[0]), measured("a", 1), measured("future", 1))
	p.refresh(mainAt(c[3]), measured("a", 3))
	later := runAt(mainAt("0123456789012345678901234567890123456789"), measured("future", 9))
	later.Started = time.Now().Add(time.Hour)
	must(p.Refresh(t.Context(), later))(t)

	git("reset", "-q", "--hard", c[2])
	into := func(base string) result.Source {
		src := pullRequest("main", base)
		src.TargetCommit = git("rev-parse", "main")
		return src
	}
	p.expectChoice("the commit was dropped", into(c[2]), "a", 1, "")

	git("commit", "-q", "--allow-empty", "-m", "3, reworded")
	tip := git("rev-parse", "HEAD")
	p.expectChoice("forked after the rewrite", into(tip), "a", 3, rewritten)
	p.expectChoice("forked before the commit", into(c[2]), "a", 1, "")
	git("checkout", "-q", "--detach", c[4])
	p.expectChoice("forked from the old commits", into(c[2]), "a", 3, rewritten)

	git("checkout", "-q", "main")
	git("clone", "-q", origin, "fresh")
	t.Chdir("fresh")
	p.expectChoice("a clone without the old commits", into(tip), "a", 3, rewritten)
	p.expectChoice("a clone that is older than the baseline", into(tip), "future", 1, "")
}
