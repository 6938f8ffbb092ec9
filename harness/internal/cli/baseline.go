package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

func baselineCommand() *cobra.Command {
	cmd := group("baseline", "Make, inspect and maintain stored baselines",
		refreshCommand(), recordCommand(), acceptCommand(),
		listCommand(), showCommand(), logCommand(), diffCommand(),
		rollbackCommand(), renameCommand(), retireCommand(), muteCommand(), unmuteCommand(),
		exportCommand(), importCommand(), pruneCommand(),
	)
	cmd.Long = `A baseline is what a case measured when it was known to be good: its figures on
one machine class and, where it can be kept, the build that gave them.
'wiregauge check' compares with it when it is given no base build. Start with
refresh.

Baselines are kept in a store, which --db names. A change adds a numbered
version to it and overwrites nothing, so rollback can undo it. A pull-request
build never writes to the store.`
	cmd.Example = `  wiregauge baseline refresh --reason 'first baseline'
  wiregauge baseline list
  wiregauge check`
	return cmd
}

// changeFlags are the flags of every command that writes to the store.
type changeFlags struct {
	db     *string
	author string
	store.Writer
}

func (c *changeFlags) register(cmd *cobra.Command) {
	c.db = dbFlag(cmd)
	cmd.Flags().BoolVarP(&c.DryRun, "dry-run", "n", false, "show what would change, and write nothing")
}

// registerSigned is register for a change that the log shows.
func (c *changeFlags) registerSigned(cmd *cobra.Command) {
	c.register(cmd)
	cmd.Flags().StringVar(&c.Reason, "reason", "", "the `TEXT` that 'baseline log' gives as the reason for this change")
	cmd.Flags().StringVar(&c.author, "author", "", "the `NAME` that 'baseline log' gives as its author (default: whoever started the CI build, or git's user.name)")
}

func (c *changeFlags) writer(cmd *cobra.Command) store.Writer {
	w := c.Writer
	w.Path = *c.db
	w.Source, _ = source.Detect(cmd.Context(), "", "") // its warnings concern verdicts
	w.Source.Author = cmp.Or(c.author, w.Source.Author)
	return w
}

func printText(cmd *cobra.Command, text string, warnings ...string) error {
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	fmt.Fprint(cmd.ErrOrStderr(), report.Warnings(warnings))
	return err
}

func printJSON(cmd *cobra.Command, value any) error {
	out := json.NewEncoder(cmd.OutOrStdout())
	out.SetIndent("", "  ")
	return out.Encode(value)
}

// caseChoice is the cases that a command is about.
type caseChoice struct {
	filter string
}

func (c *caseChoice) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.filter, "filter", "", "only the cases whose id, or a leading part of it, holds a match of `REGEX`")
}

// matcher combines the filter with patterns, of which any may match.
func (c *caseChoice) matcher(patterns []string) (func(id string) bool, error) {
	filter, err := regexp.Compile(c.filter)
	if err != nil {
		return nil, fmt.Errorf("--filter: %w", err)
	}
	return func(id string) bool {
		return matchesIDOrTest(filter, id) &&
			(len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return result.Matches(pattern, id) }))
	}, nil
}

// matchesIDOrTest reads a filter as check does. The store does not know where
// in an id the test's name ends, so any leading part may be it.
func matchesIDOrTest(filter *regexp.Regexp, id string) bool {
	for end := len(id); end >= 0; end = strings.LastIndexByte(id[:end], '/') {
		if filter.MatchString(id[:end]) {
			return true
		}
	}
	return false
}

func parseVersion(text string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimPrefix(text, "v"), 10, 64)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a version number; see 'wiregauge baseline log --help'", text)
	}
	return n, nil
}

// parseDays reads a duration, in days and weeks too: 90d, 2w, 12h.
func parseDays(text string) (time.Duration, error) {
	const day, longest = 24 * time.Hour, 100 * 365
	for suffix, days := range map[string]uint64{"d": 1, "w": 7} {
		if number, ok := strings.CutSuffix(text, suffix); ok {
			if n, err := strconv.ParseUint(number, 10, 32); err == nil && n*days <= longest {
				return time.Duration(n*days) * day, nil
			}
		}
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a length of time such as 14d, 2w or 12h", text)
	}
	return d, nil
}

// needArgs is cobra.RangeArgs with a message that shows the usage.
func needArgs(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s; see '%s --help'", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}
