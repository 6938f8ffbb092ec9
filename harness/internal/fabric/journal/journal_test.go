package journal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var readings = []flow.Reading{
	{Flow: flow.Flow{From: 1, Adapter: 2}, Others: flow.Others{0, 3}, Value: 3e9},
	{Flow: flow.Flow{To: 1}, Failure: &flow.Failure{Cause: "two\nlines"}},
}

func TestALineThatWasCutOffIsDropped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	for number := range 3 {
		j, err := Resume(path, "run")
		must(t, err)
		if j.Rounds() != number {
			t.Fatalf("%d rounds, want %d", j.Rounds(), number)
		}
		if diff := cmp.Diff(readings, j.Take(Round{"t", 0})); number > 0 && diff != "" {
			t.Fatal(diff)
		}
		must(t, j.Add(Round{"t", number}, readings))
		_, err = j.file.WriteString(`{"test":"t","round":9,"readi`)
		must(t, err)
		must(t, j.Close(false))
	}
}

func TestAnUnfinishedJournalIsNeverLost(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j, _, err := Create(path, "run")
	must(t, err)
	must(t, j.Add(Round{"t", 1}, readings))
	must(t, j.Close(false))
	written, _ := os.ReadFile(path)

	if _, err := Resume(path, "another"); err == nil || !strings.Contains(err.Error(), "journal:1: it is of a run with other hosts") {
		t.Errorf("resuming another run: %v", err)
	}
	j, setAside, err := Create(path, "another")
	must(t, err)
	must(t, j.Close(true))
	if kept, _ := os.ReadFile(setAside); string(kept) != string(written) {
		t.Errorf("%q holds %q", setAside, kept)
	}
	j, setAside, err = Create(path, "a third")
	must(t, err)
	must(t, j.Close(true))
	if setAside != "" {
		t.Error("a finished journal took the place of the unfinished one")
	}
}
