package store

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func mainAt(commit string) result.Source { return result.Source{Branch: "main", Commit: commit} }

func TestALogCountsOnceAtACommit(t *testing.T) {
	p := newProject(t)
	p.refresh(mainAt("1"), onInstances("=200")...)
	for i, c := range []struct {
		commit, log string
		known       bool
	}{
		{"1", "=200", true},
		{"1", "=201", false},
		{"2", "=201", false},
		{"2", "=199 =203", false},
		{"1", "=201", true},
		{"", "=205", false},
		{"", "=205", true},
		{"", "=206", false},
		{"", "=205", false},
	} {
		if u := must(p.Record(t.Context(), runAt(mainAt(c.commit), onInstances(c.log)...)))(t); u.Known != c.known {
			t.Errorf("%d: known is %v", i, u.Known)
		}
	}
}

// An earlier release recorded every copy.
func TestStoredCopiesAreNotEvidence(t *testing.T) {
	p := newProject(t)
	p.refresh(mainAt("1"), onInstances("=200")...)
	for i, commit := range []string{"1", "2", "2", "3", "4", "5"} {
		c := onInstances("=200")[0]
		if commit >= "4" {
			c = onInstances("=207")[0]
		}
		at := time.Now().Add(time.Duration(i) * time.Second)
		must(p.append(t.Context(), &baselines.Entry{
			Kind: baselines.Record, Time: at, Measured: at, Branch: "main", Commit: commit,
			Series: []baselines.Series{{Key: c.Key, Unit: c.Unit, Samples: c.Samples}},
		}))(t)
	}
	set := p.open(onMain)
	stored := must(set.Lookup(savedKey("a"), seconds))(t)
	if got := judge.Values(slices.Concat(stored.Runs...)); !slices.Equal(got, []float64{207}) {
		t.Errorf("the noise is taken from %v", got)
	}
	if runs := must(set.ledger.Timeline(t.Context(), savedKey("a")))(t); len(runs) != 5 {
		t.Errorf("the history has %d runs of 5 commits", len(runs))
	}
}

func TestRecordingDoesNotMakeALostStoreAgain(t *testing.T) {
	p, c := newProject(t), measured("a", 1)
	c.Compared = result.ByStored
	_, err := p.Record(t.Context(), runAt(onMain, c))
	if _, statErr := os.Stat(p.Path); !errors.As(err, new(*Refusal)) || statErr == nil {
		t.Errorf("got %v, or the store was made", err)
	}
	c.Compared = result.ByPairs
	p.record(onMain, c)
}
