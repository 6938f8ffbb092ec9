package store

import (
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/baselines"
)

func TestCopyIsReadAndNeverWritten(t *testing.T) {
	clone, _ := cloned(t)
	_, err := add(t.Context(), db, baselines.Refresh, "")
	check(t, err)
	clone.Git("fetch", "-q", "origin", "baselines:copy")
	clone.Git("remote", "set-url", "origin", "./gone")
	t.Setenv("WIREGAUGE_DB", db)
	t.Setenv(copyVariable, "copy")
	if got := entries(t, db); len(got) != 1 {
		t.Errorf("got %v", got)
	}
	if err := (Writer{Path: db}).Check(t.Context()); err == nil || !strings.Contains(err.Error(), "only a copy") {
		t.Errorf("writing: %v", err)
	}
}
