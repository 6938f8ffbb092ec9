package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// keepUnstored saves a run that the store did not take, and adds to the error
// the command that stores it later. A run that was refused for what it measured
// would be refused again.
func keepUnstored(cmd *cobra.Command, w store.Writer, run *result.Run, failure error) error {
	if failure == nil || w.DryRun || errors.As(failure, new(*store.Refusal)) {
		return failure
	}
	// The full disk that stopped the write may hold the current folder too.
	path, err := saveRun(".", run)
	if err != nil {
		path, err = saveRun(os.TempDir(), run)
	}
	if err != nil {
		failure = fmt.Errorf("%w\nthe run could not be kept either: %w", failure, err)
	} else {
		failure = fmt.Errorf("%w\nthe run is kept in a file; to store it without measuring again, run:\n  %s", failure, shellquote.Join(storeLater(cmd, w, path)...))
	}
	if cmd.Context().Err() != nil {
		return exitError{result.ExitUnmeasured, failure}
	}
	return failure
}

// storeLater leaves nothing to the environment, which will be another by then.
func storeLater(cmd *cobra.Command, w store.Writer, path string) []string {
	db := w.Path
	if absolute, err := filepath.Abs(db); err == nil && !store.OnBranch(db) {
		db = absolute
	}
	command := append([]string{"wiregauge", "baseline", cmd.Name(), path, "--db", db}, given(cmd, "reason", "branch")...)
	if cmd.Name() == "record" { // the run itself names its author
		return command
	}
	return slices.Concat(command, []string{"--author", w.Source.Author}, given(cmd, "force", "partial"))
}

// saveRun writes a results.json under a new name in dir.
func saveRun(dir string, run *result.Run) (path string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, "wiregauge-unstored-*.json")
	if err != nil {
		return "", err
	}
	if err := errors.Join(report.WriteJSON(file, report.NewView(run)), file.Close()); err != nil {
		os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}
