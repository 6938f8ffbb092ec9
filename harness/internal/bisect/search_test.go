package bisect

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// model stands in for measuring. A commit's latency is 100 ns, plus the cost of
// each commit in its history; commits go by their subjects.
type model struct {
	cost     map[string]float64
	broken   string // subjects, with a space around each
	misjudge string // the first measurement of this commit is the opposite of the truth
	doubt    bool   // steps are inconclusive
	compared int
}

func (m *model) latency(ctx context.Context, repo *source.Repo, c source.Commit) float64 {
	history, _ := repo.Log(ctx, c.ID)
	ns := 100.0
	for _, earlier := range history {
		ns += m.cost[earlier.Subject]
	}
	return ns * 1e-9
}

func (m *model) bisect(t *testing.T, dir, good, bad string) string {
	t.Helper()
	repo, err := source.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	compare := func(ctx context.Context, base, candidate source.Commit, threshold float64) (*result.Case, error) {
		m.compared++
		if strings.Contains(m.broken, " "+candidate.Subject+" ") {
			return nil, &Unmeasured{cause: "it does not build"}
		}
		if threshold == 0 {
			threshold = 0.05
		}
		c := &result.Case{
			Subject:  result.Subject{Key: result.Key{ID: "case", Metric: record.Latency}, Unit: record.Seconds},
			Decision: result.Decision{Verdict: result.Pass},
			Figures:  result.Figures{Threshold: threshold, Reference: m.latency(ctx, repo, base), Value: m.latency(ctx, repo, candidate)},
		}
		c.Change = new(c.Value/c.Reference - 1)
		c.Interval = &result.Interval{Low: *c.Change - 0.001, High: *c.Change + 0.001}
		if (*c.Change >= threshold) != (candidate.Subject == m.misjudge) {
			c.Verdict = result.Regression
		}
		if candidate.Subject == m.misjudge {
			m.misjudge = ""
		}
		if m.doubt && threshold > 0.05 {
			c.Verdict = result.Inconclusive
		}
		return c, nil
	}
	line, err := lineBetween(t.Context(), repo, good, bad)
	if err != nil {
		return err.Error()
	}
	answer, err := (&search{repo, compare, io.Discard}).run(t.Context(), line, 0)
	if err != nil {
		t.Fatal(err)
	}
	return answer.String()
}

func expectText(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, text := range want {
		if !strings.Contains(got, text) {
			t.Errorf("want %q in:\n%s", text, got)
		}
	}
}

func blames(id string) string { return "First bad commit: " + words.ShortID(id) }

func TestLine(t *testing.T) {
	repo := gitrepo.New(t)
	ids, creep := make([]string, 13), make(map[string]float64)
	for i := range ids {
		ids[i], creep[strconv.Itoa(i)] = repo.Commit(strconv.Itoa(i)), 1
	}
	good, bad := ids[0], ids[12]
	for culprit := 1; culprit < len(ids); culprit++ {
		m := model{cost: map[string]float64{strconv.Itoa(culprit): 15}}
		expectText(t, m.bisect(t, repo.Dir, good, bad), blames(ids[culprit]), "its parent "+words.ShortID(ids[culprit-1]), "15% slower")
		if m.compared > 6 {
			t.Errorf("%d comparisons for 12 commits", m.compared)
		}
	}

	eighth := map[string]float64{"8": 15}
	for name, c := range map[string]struct {
		model
		want []string
	}{
		"skips":            {model{cost: eighth, broken: " 3 5 6 9 10 "}, []string{blames(ids[8])}},
		"culprit skipped":  {model{cost: eighth, broken: " 7 8 "}, []string{"one of 3 commits", words.ShortID(ids[7]), words.ShortID(ids[8]), words.ShortID(ids[9])}},
		"wrongly bad":      {model{cost: eighth, misjudge: "6"}, []string{blames(ids[8])}},
		"wrongly good":     {model{cost: eighth, misjudge: "9"}, []string{blames(ids[8])}},
		"doubtful steps":   {model{cost: map[string]float64{"8": 30}, doubt: true}, []string{blames(ids[8])}},
		"two slowdowns":    {model{cost: map[string]float64{"3": 10, "8": 15}}, []string{blames(ids[8]), "only part of the slowdown"}},
		"gradual":          {model{cost: creep}, []string{"No one commit is confirmed"}},
		"no difference":    {model{}, []string{"Nothing to bisect"}},
		"slower but fixed": {model{cost: map[string]float64{"3": 15, "8": -15}}, []string{"Nothing to bisect"}},
	} {
		t.Run(name, func(t *testing.T) { expectText(t, c.bisect(t, repo.Dir, good, bad), c.want...) })
	}

	expectText(t, new(model).bisect(t, repo.Dir, bad, good), "swap them")
	expectText(t, new(model).bisect(t, repo.Dir, bad, bad), "the same commit")
}

func TestMerges(t *testing.T) {
	repo := gitrepo.New(t)
	id := make(map[string]string)
	commit := func(subjects ...string) {
		for _, subject := range subjects {
			id[subject] = repo.Commit(subject)
		}
	}
	commit("root", "fork")
	repo.Git("checkout", "-qb", "side")
	commit("side 1", "side 2", "side 3")
	repo.Git("checkout", "-q", "main")
	commit("tune", "good", "main 1")
	repo.Git("merge", "-q", "--no-ff", "-m", "merge", "side")
	id["merge"] = repo.Git("rev-parse", "HEAD")
	commit("bad")

	// The side branch lacks the tuning, so all of it is slower than good.
	for _, culprit := range []string{"main 1", "side 1", "side 2", "side 3", "merge", "bad"} {
		m := model{cost: map[string]float64{"tune": -30, culprit: 15}}
		got := m.bisect(t, repo.Dir, id["good"], id["bad"])
		expectText(t, got, blames(id[culprit]))
		if strings.HasPrefix(culprit, "side") {
			expectText(t, got, "it came in with "+words.ShortID(id["merge"]))
		}
	}

	m := model{cost: map[string]float64{"main 1": 15}}
	expectText(t, m.bisect(t, repo.Dir, id["side 1"], id["bad"]), blames(id["main 1"]))
	expectText(t, m.bisect(t, repo.Dir, id["side 3"], id["main 1"]), fmt.Sprintf("try --good %.12s", id["fork"]))
}
