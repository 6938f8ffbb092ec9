package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/store/superbench"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	textExport       = "text"
	superbenchExport = "superbench"
)

func exportCommand() *cobra.Command {
	var v viewFlags
	var kind string
	var noRuns, dryRun bool
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write the store as text to commit beside the code",
		Long: `Export writes the whole store as sorted text, to FILE or to standard output. It
holds figures, and no kept build. Import restores it, and 'check --db FILE'
reads it directly.

With --format superbench, it writes the medians of the newest baselines as
SuperBench's baseline JSON. Only then do --filter, --class and --branch apply.`,
		Example: `  wiregauge baseline export baselines.txt --no-runs
  wiregauge baseline export --format superbench baseline.json`,
		Args: needArgs(0, 1),
	}
	cmd.Flags().StringVar(&kind, "format", textExport, "the `NAME` of the format to write: text or superbench")
	cmd.Flags().BoolVar(&noRuns, "no-runs", false, "leave out the recorded runs, which makes a much smaller file")
	cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "read the store, and leave FILE as it is")
	return v.command(cmd, func(l *store.Ledger, args []string) error {
		write := func(w io.Writer) error { return l.Store.Export(cmd.Context(), w, !noRuns) }
		switch {
		case !l.Store.Exists():
			return errors.New(v.nothingStored(l, nil, "baselines"))
		case kind == superbenchExport:
			write = func(w io.Writer) error { return v.writeSuperbench(cmd, l, w) }
		case kind != textExport:
			return fmt.Errorf("unknown --format %q; use %s or %s", kind, textExport, superbenchExport)
		case v.narrowed(nil):
			return errors.New("a text export is of the whole store; --filter, --class and --branch are for --format superbench")
		}
		switch {
		case len(args) == 0 || args[0] == "-":
			return write(secret.Bare(cmd.OutOrStdout()))
		case dryRun:
			if err := write(io.Discard); err != nil {
				return err
			}
			return printText(cmd, report.DryRun(args[0]))
		}
		if err := l.SaveAs(args[0], write); err != nil {
			return err
		}
		return printText(cmd, fmt.Sprintf("exported %s to %s\n", l.Path, args[0]))
	})
}

func (v *viewFlags) writeSuperbench(cmd *cobra.Command, l *store.Ledger, w io.Writer) error {
	standing, err := v.standing(cmd.Context(), l, nil)
	if err != nil {
		return err
	}
	if len(standing) == 0 {
		return errors.New(v.nothingStored(l, nil, "baselines"))
	}
	text, err := superbench.Write(standing)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

func importCommand() *cobra.Command {
	var f runFlags
	var kind string
	var withBuilds bool
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Add an export, another store or SuperBench's baselines",
		Long: `Import adds what the store lacks from exports or from other stores, all at once
or not at all. Importing twice changes nothing. The FILE - is standard input.

Kept builds are code, which every check would run, so they come only with
--with-builds. An export has none.

A SuperBench baseline JSON becomes a refresh for this machine's class, with one
sample a case, for 'check --results' to compare with. Only that takes --reason,
--author, --branch, --suite and --force.`,
		Example: `  wiregauge baseline import baselines.txt

  # Move a store from a file to a git branch.
  wiregauge baseline import .wiregauge/baselines.db --with-builds \
      --db git:wiregauge-baselines

  # Start from SuperBench's figures.
  wiregauge baseline import baseline.json --reason 'from the acceptance test'`,
		Args: needArgs(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if kind != "" && kind != textExport && kind != superbenchExport {
				return fmt.Errorf("unknown --format %q; use %s or %s", kind, textExport, superbenchExport)
			}
			dir, remove, err := proc.TempDir("wiregauge-import-")
			if err != nil {
				return err
			}
			defer remove()
			if i := slices.Index(args, "-"); i >= 0 {
				args[i] = filepath.Join(dir, "stdin")
				if err := copyToFile(args[i], cmd.InOrStdin()); err != nil {
					return err
				}
			}
			if kind == superbenchExport || kind == "" && slices.ContainsFunc(args, superbench.IsJSON) {
				return f.importSuperbench(cmd, args, dir)
			}
			w := f.writer(cmd)
			merged, err := w.Import(cmd.Context(), args)
			if err != nil {
				return err
			}
			builds := 0
			for i := 0; withBuilds && i < len(args); i++ {
				copied, err := w.ImportBuilds(cmd.Context(), args[i])
				if err != nil {
					return err
				}
				builds += copied
			}
			return printText(cmd, report.Merged(merged, builds, w))
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&kind, "format", "", "the `NAME` of the files' format: superbench, or text for exports and stores (default: detected)")
	cmd.Flags().BoolVar(&withBuilds, "with-builds", false, "take the other stores' kept builds too, and trust their code")
	f.registerSigned(cmd)
	f.registerBranch(cmd)
	cmd.Flags().StringVar(&f.suite, "suite", "", "the suite `FILE` that the checks will use, if any")
	cmd.Flags().BoolVar(&f.Force, "force", false, "store it even if it is confirmed worse than the current baseline")
	return cmd
}

func copyToFile(path string, r io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, r)
	return errors.Join(err, file.Close())
}

// importSuperbench passes the figures through the gate as saved output, so
// that they get the very keys that 'check --results' will look up.
func (f *runFlags) importSuperbench(cmd *cobra.Command, paths []string, scratch string) error {
	if len(paths) > 1 {
		return errors.New("import a SuperBench baseline by itself")
	}
	records, left, err := superbench.Read(paths[0])
	if err != nil {
		return err
	}
	var lines bytes.Buffer
	if err := printRecords(&lines, records); err != nil {
		return err
	}
	f.results = []string{filepath.Join(scratch, "records")}
	if err := copyToFile(f.results[0], &lines); err != nil {
		return err
	}
	opt, err := f.options(cmd)
	if err != nil {
		return err
	}
	w := f.writer(cmd)
	w.Reason = cmp.Or(w.Reason, "imported from "+filepath.Base(paths[0]))
	opt.Source = result.Source{Branch: w.Source.Branch} // the commit that was measured is not known
	run, err := gate.Sample(cmd.Context(), opt)
	if err != nil {
		return err
	}
	for i := range run.Cases {
		run.Cases[i].Experiment = "" // the file names cases, and does not say what was run
	}
	if len(left) > 0 {
		run.Warnings = append(run.Warnings, "left out, as unset or of an unknown unit: "+words.List(left, 3))
	}
	u, err := w.Adopt(cmd.Context(), run)
	return printUpdate(cmd, w, u, err)
}

func pruneCommand() *cobra.Command {
	var c changeFlags
	var keep int
	var olderThan string
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete old recorded runs, and kept builds no longer in force",
		Long: `Prune deletes old recorded runs, and every kept build that is no longer in
force. This cannot be undone. Every version stays with its figures, and so do
the newest runs of each case, from which its run-to-run noise is estimated.`,
		Example: `  wiregauge baseline prune --dry-run
  wiregauge baseline prune --older-than 365d --keep 100`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			age, err := parseDays(olderThan)
			switch {
			case err != nil:
				return fmt.Errorf("--older-than: %w", err)
			case keep < 0:
				return errors.New("--keep cannot be negative")
			case cmd.Flags().Changed("keep") && !cmd.Flags().Changed("older-than"):
				age = 0
			}
			w := c.writer(cmd)
			pruned, err := w.Prune(cmd.Context(), keep, time.Now().Add(-age))
			if err != nil {
				return err
			}
			return printText(cmd, report.Pruned(pruned, w), pruned.Warnings...)
		},
	}
	c.register(cmd)
	cmd.Flags().IntVar(&keep, "keep", store.NoiseRuns, "keep the newest `N` runs of each case; without --older-than, delete all the others, whatever their age")
	cmd.Flags().StringVar(&olderThan, "older-than", "90d", "delete only runs older than `AGE`, such as 12h, 14d or 2w")
	return cmd
}
