package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// viewFlags are the flags of the commands that only read the store.
type viewFlags struct {
	db *string
	caseChoice
	class, branch string
	asJSON        bool
}

// wanted chooses stored series.
type wanted func(baselines.Summary) bool

// command completes a command that reads the store.
func (v *viewFlags) command(cmd *cobra.Command, show func(*store.Ledger, []string) error) *cobra.Command {
	v.db = dbFlag(cmd)
	v.register(cmd)
	cmd.Flags().StringVar(&v.class, "class", "", "only the machine classes whose name holds `TEXT`; 'wiregauge topo' shows this machine's")
	cmd.Flags().StringVar(&v.branch, "branch", "", "only what holds for the branch `NAME`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		l, err := store.Read(cmd.Context(), *v.db)
		if err != nil {
			return err
		}
		defer l.Close()
		return show(l, args)
	}
	return cmd
}

func (v *viewFlags) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&v.asJSON, "json", false, "print a JSON array")
	return cmd
}

func (v *viewFlags) wanted(patterns []string) (wanted, error) {
	matches, err := v.matcher(patterns)
	return func(s baselines.Summary) bool {
		return strings.Contains(s.Class, v.class) && (v.branch == "" || s.Entry.Branch == v.branch || s.Entry.Branch == "") && matches(s.ID)
	}, err
}

func (v *viewFlags) narrowed(patterns []string) bool {
	return len(patterns) > 0 || v.filter != "" || v.class != "" || v.branch != ""
}

func (w wanted) of(all []baselines.Summary) []baselines.Summary {
	return slices.DeleteFunc(all, func(s baselines.Summary) bool { return !w(s) })
}

func (v *viewFlags) standing(ctx context.Context, l *store.Ledger, patterns []string) ([]baselines.Summary, error) {
	want, err := v.wanted(patterns)
	if err != nil {
		return nil, err
	}
	standing, err := l.Standing(ctx)
	return want.of(standing), err
}

// nothingStored words an empty answer.
func (v *viewFlags) nothingStored(l *store.Ledger, patterns []string, what string) string {
	switch {
	case !l.Store.Exists():
		return "there is no baseline store at " + l.Path + "; to make one, see 'wiregauge baseline refresh --help'"
	case v.narrowed(patterns):
		return l.Path + " has no " + what + " that match; to list its cases, run: " + store.Command(l.Path, "list")
	}
	return l.Path + " has no " + what
}

func listCommand() *cobra.Command {
	var v viewFlags
	cmd := &cobra.Command{
		Use:   "list [CASE...]",
		Short: "List the newest baseline of each case, and the mutes",
		Long: `List prints the newest baseline of each case, and then the mutes, expired ones
too.

` + caseHelp,
		Example: `  wiregauge baseline list
  wiregauge baseline list shm --branch main --json`,
	}
	return v.withJSON(v.command(cmd, func(l *store.Ledger, args []string) error {
		standing, err := v.standing(cmd.Context(), l, args)
		switch {
		case err != nil:
			return err
		case v.asJSON:
			list := []report.BaselineJSON{}
			for _, s := range standing {
				list = append(list, report.BaselineAsJSON(s, nil))
			}
			return printJSON(cmd, list)
		case len(standing) == 0:
			return printText(cmd, v.nothingStored(l, args, "baselines")+"\n"+report.BaselineList(l, nil))
		}
		return printText(cmd, report.BaselineList(l, standing))
	}))
}

func showCommand() *cobra.Command {
	var v viewFlags
	var launches bool
	cmd := &cobra.Command{
		Use:   "show [CASE... | VERSION]",
		Short: "Show baselines, or one version, in full",
		Long: `Show prints baselines in full: their spread, probes, machine class, commit,
author and reason. Given a number, it shows what that version of the store
changed.

` + caseHelp,
		Example: `  wiregauge baseline show shm/put_lat/8 --samples
  wiregauge baseline show 1`,
	}
	cmd.Flags().BoolVar(&launches, "samples", false, "show every launch (--json always does)")
	return v.withJSON(v.command(cmd, func(l *store.Ledger, args []string) error {
		chosen, err := v.standing(cmd.Context(), l, args)
		if err != nil {
			return err
		}
		if len(chosen) == 0 && len(args) == 1 {
			if number, err := parseVersion(args[0]); err == nil {
				return v.showVersion(cmd, l, number, launches)
			}
		}
		if len(chosen) == 0 {
			return errors.New(v.nothingStored(l, args, "baselines"))
		}
		return v.showBaselines(cmd, l, chosen, launches)
	}))
}

func (v *viewFlags) showVersion(cmd *cobra.Command, l *store.Ledger, number int64, launches bool) error {
	want, err := v.wanted(nil)
	if err != nil {
		return err
	}
	version, err := l.Version(number)
	if err != nil {
		return err
	}
	contents, err := l.Contents(cmd.Context(), version)
	if err != nil {
		return err
	}
	if contents = want.of(contents); v.asJSON || launches && len(contents) > 0 {
		return v.showBaselines(cmd, l, contents, launches)
	}
	return printText(cmd, report.VersionDetail(l, version, contents))
}

func (v *viewFlags) showBaselines(cmd *cobra.Command, l *store.Ledger, chosen []baselines.Summary, launches bool) error {
	list := []report.BaselineJSON{}
	var texts []string
	for _, s := range chosen {
		samples, err := l.Store.Samples(cmd.Context(), s)
		if err != nil {
			return err
		}
		list, texts = append(list, report.BaselineAsJSON(s, samples)), append(texts, report.BaselineDetail(l, s, samples, launches))
	}
	if v.asJSON {
		return printJSON(cmd, list)
	}
	return printText(cmd, strings.Join(texts, "\n"))
}

func logCommand() *cobra.Command {
	var v viewFlags
	var runs bool
	cmd := &cobra.Command{
		Use:   "log [CASE...]",
		Short: "List every change to the store, newest first",
		Long: `Log lists the versions of the store, newest first, each with its author and
reason. Their numbers are what show, diff and rollback take.

` + caseHelp,
		Example: `  wiregauge baseline log
  wiregauge baseline log shm/put_lat --runs`,
	}
	cmd.Flags().BoolVar(&runs, "runs", false, "list the recorded runs too")
	return v.withJSON(v.command(cmd, func(l *store.Ledger, args []string) error {
		want, err := v.wanted(args)
		if err != nil {
			return err
		}
		if !v.narrowed(args) {
			want = nil
		}
		log, err := l.Log(cmd.Context(), runs, want)
		switch {
		case err != nil:
			return err
		case v.asJSON:
			list := []report.EntryJSON{}
			for _, e := range log {
				list = append(list, report.EntryAsJSON(l, e))
			}
			return printJSON(cmd, list)
		case len(log) == 0:
			return printText(cmd, v.nothingStored(l, args, "versions")+"\n")
		}
		return printText(cmd, report.StoreLog(l, log))
	}))
}

func diffCommand() *cobra.Command {
	var v viewFlags
	cmd := &cobra.Command{
		Use:   "diff [FROM [TO]]",
		Short: "Show how the baselines differ between two versions",
		Long: `Diff shows how the baselines differ between two versions of the store. TO is the
newest by default, and FROM the one before the newest; 0 is the empty store. The
figures are plain medians, so they also differ where the machine was in another
state.`,
		Example: `  wiregauge baseline diff
  wiregauge baseline diff 1 2 --filter '^shm/'`,
		Args: needArgs(0, 2),
	}
	return v.command(cmd, func(l *store.Ledger, args []string) error {
		want, err := v.wanted(nil)
		if err != nil {
			return err
		}
		if len(l.Versions) == 0 {
			return errors.New(v.nothingStored(l, nil, "versions"))
		}
		sides := [2]*store.Ledger{l.Previous(), l}
		for i, arg := range args {
			number, err := parseVersion(arg)
			if err != nil {
				return err
			}
			if sides[i], err = l.AsOf(number); err != nil {
				return err
			}
		}
		diffs, err := store.Diff(cmd.Context(), sides[0], sides[1])
		if err != nil {
			return err
		}
		diffs = slices.DeleteFunc(diffs, func(d store.Difference) bool { return !want(*d.Either()) })
		return printText(cmd, report.StoreDiff(diffs, sides[0], sides[1]))
	})
}
