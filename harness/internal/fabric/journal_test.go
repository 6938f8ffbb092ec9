package fabric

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

var someReadings = []flow.Reading{
	{Flow: flow.Flow{From: 1, Adapter: 2}, Others: flow.Others{0, 3}, Value: 3e9},
	{Flow: flow.Flow{To: 1}, Failure: &flow.Failure{Cause: "two\nlines"}},
}

func TestALineThatWasCutOffIsDropped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	for number := range 3 {
		j, _, err := openJournal(path, "run", true)
		must(t, err)
		if len(j.rounds) != number {
			t.Fatalf("%d rounds, want %d", len(j.rounds), number)
		}
		if diff := cmp.Diff(someReadings, j.take(roundID{"t", 0})); number > 0 && diff != "" {
			t.Fatal(diff)
		}
		must(t, j.add(journalEntry{roundID: roundID{"t", number}, Readings: someReadings}))
		_, err = j.file.WriteString(`{"test":"t","round":9,"readi`)
		must(t, err)
		must(t, j.close(false))
	}
}

func TestAnUnfinishedJournalIsNeverLost(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j, _, err := openJournal(path, "run", false)
	must(t, err)
	must(t, j.add(journalEntry{roundID: roundID{"t", 1}, Readings: someReadings}))
	must(t, j.close(false))
	written, _ := os.ReadFile(path)

	if _, _, err := openJournal(path, "another", true); err == nil || !strings.Contains(err.Error(), "journal:1: it is of a run with other hosts") {
		t.Errorf("resuming another run: %v", err)
	}
	j, setAside, err := openJournal(path, "another", false)
	must(t, err)
	must(t, j.close(true))
	if kept, _ := os.ReadFile(setAside); string(kept) != string(written) {
		t.Errorf("%q holds %q", setAside, kept)
	}
	j, setAside, err = openJournal(path, "a third", false)
	must(t, err)
	must(t, j.close(true))
	if setAside != "" {
		t.Error("a finished journal took the place of the unfinished one")
	}
}
