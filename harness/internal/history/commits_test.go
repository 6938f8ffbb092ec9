package history

import (
	"strconv"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

func TestRunsGoByTheirCommits(t *testing.T) {
	order := commitOrder{"a": 1, "b": 2, "c": 3, "d": 4}
	for measured, want := range map[string]string{"cdab": "abcd", "abcb": "abbc", "xcayd": "xacyd", "zyx": "zyx"} {
		var runs []store.TimedRun
		for i, commit := range strings.Split(measured, "") {
			runs = append(runs, store.TimedRun{Summary: baselines.Summary{Entry: &baselines.Entry{ID: strconv.Itoa(i), Commit: commit}}})
		}
		order.sort(runs)
		got := ""
		for _, run := range runs {
			got += run.Entry.Commit
		}
		if got != want {
			t.Errorf("measured as %s: got %s, want %s", measured, got, want)
		}
	}
}
