package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// amending completes a command that adds a version with no measurement.
func amending(cmd *cobra.Command, amend func(context.Context, store.Writer, []string) (*store.Amendment, error)) *cobra.Command {
	var c changeFlags
	c.registerSigned(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w := c.writer(cmd)
		a, err := amend(cmd.Context(), w, args)
		if err != nil {
			return err
		}
		return printText(cmd, report.Amendment(a, w), a.Warnings...)
	}
	return cmd
}

func rollbackCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "rollback [VERSION | --to VERSION]",
		Short: "Undo a change to the store",
		Long: `Rollback undoes one version of the store: the one given, or else the newest that
still holds. 'wiregauge baseline log' lists them. A rollback is a version too,
and can itself be undone.`,
		Example: `  wiregauge baseline rollback --reason 'measured during a backup'
  wiregauge baseline rollback 2
  wiregauge baseline rollback --to 1 --dry-run`,
		Args: needArgs(0, 1),
	}
	cmd.Flags().StringVar(&to, "to", "", "undo everything that came after `VERSION`, on every machine class")
	return amending(cmd, func(ctx context.Context, w store.Writer, args []string) (*store.Amendment, error) {
		rollBack, text := w.RollBackTo, to
		switch given := cmd.Flags().Changed("to"); {
		case given && len(args) > 0:
			return nil, errors.New("give a version to undo, or --to, not both")
		case len(args) > 0:
			rollBack, text = w.Undo, args[0]
		case !given:
			return w.UndoNewest(ctx)
		}
		version, err := parseVersion(text)
		if err != nil {
			return nil, err
		}
		return rollBack(ctx, version)
	})
}

func renameCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "rename OLD NEW",
		Short: "Let a renamed test keep its baselines and history",
		Long: `Rename gives a test's baselines, history and mutes a new name. OLD is a case's
id or its leading parts. Branches that still use the old name keep their
baselines too.`,
		Example: `  wiregauge baseline rename shm/put_lat shm/put_latency`,
		Args:    needArgs(2, 2),
	}
	cmd.Flags().BoolVar(&force, "force", false, "join the history to that of a case that already has the new name")
	return amending(cmd, func(ctx context.Context, w store.Writer, args []string) (*store.Amendment, error) {
		w.Force = force
		return w.Rename(ctx, args[0], args[1])
	})
}

func retireCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "retire CASE --reason TEXT",
		Short: "Say that a test was removed on purpose",
		Long: `Retire says that cases are gone for good. Their baselines stop applying, on
every machine class and branch, and check no longer asks for them. Their history
stays.

` + caseHelp,
		Example: `  wiregauge baseline retire tcp/am_bw --reason 'the test was removed'`,
		Args:    needArgs(1, 1),
	}
	cmd.Flags().BoolVar(&force, "force", false, "retire a case that has no baseline, such as one that is only compared with a base build")
	return amending(cmd, func(ctx context.Context, w store.Writer, args []string) (*store.Amendment, error) {
		w.Force = force
		return w.Retire(ctx, args[0])
	})
}

func muteCommand() *cobra.Command {
	var until string
	cmd := &cobra.Command{
		Use:   "mute CASE --reason TEXT --until DATE",
		Short: "Stop a case from failing builds, until a date",
		Long: `Mute stops cases from failing builds until a date. They are still measured, and
are reported as advisory where they would have failed.

` + caseHelp,
		Example: `  wiregauge baseline mute tcp/am_lat --until 14d --reason 'a faulty switch'
  wiregauge baseline mute 'shm/*/8' --until 2031-03-31 --reason 'a kernel bug'`,
		Args: needArgs(1, 1),
	}
	cmd.Flags().StringVar(&until, "until", "", "the mute's last `DATE` (YYYY-MM-DD, in UTC), or its length, such as 12h, 14d or 2w (required)")
	return amending(cmd, func(ctx context.Context, w store.Writer, args []string) (*store.Amendment, error) {
		expires, err := parseExpiry(until)
		if err != nil {
			return nil, err
		}
		return w.Mute(ctx, args[0], expires)
	})
}

func parseExpiry(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, errors.New("a mute needs an expiry date: give --until YYYY-MM-DD, or a length such as 14d")
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.Add(24*time.Hour - time.Second), nil
	}
	if moment, err := time.Parse(time.RFC3339, text); err == nil {
		return moment, nil
	}
	length, err := parseDays(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("--until: %q is neither a date (YYYY-MM-DD) nor a length such as 14d", text)
	}
	return time.Now().Add(length), nil
}

func unmuteCommand() *cobra.Command {
	return amending(&cobra.Command{
		Use:   "unmute CASE",
		Short: "End a mute early",
		Long: `Unmute lets muted cases fail builds again. Give the CASE as it was muted, which
'wiregauge baseline list' shows.`,
		Example: `  wiregauge baseline unmute tcp/am_lat --reason 'the new switch is in'`,
		Args:    needArgs(1, 1),
	}, func(ctx context.Context, w store.Writer, args []string) (*store.Amendment, error) {
		return w.Unmute(ctx, args[0])
	})
}
