// Package cli is the wiregauge-engine command line: ucx_perftest's flags, batch
// files and tables, over package perf.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/perf"
	"github.com/wiregauge/wiregauge/engine/record"
)

const program = "wiregauge-engine"

// The exit statuses, which are the harness's.
const (
	exitOK         = 0
	exitCorrupt    = 1
	exitUsage      = 2
	exitUnmeasured = 3
)

// usageError is the user's mistake, as opposed to a failure to measure.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// command is one run of the program.
type command struct {
	settings
	stdout, stderr io.Writer
	seen           resultKinds
}

// Main runs the command line and gives the exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	c := &command{stdout: stdout, stderr: stderr}
	return c.conclude(c.run(ctx, args))
}

// conclude prints an error, if there is one, and gives the exit status.
func (c *command) conclude(status int, err error) int {
	if err == nil {
		return status
	}
	fmt.Fprintf(c.stderr, "%s: %v\n", program, err)
	switch {
	case status == exitCorrupt:
		return status
	case errors.As(err, new(usageError)) || errors.Is(err, perf.ErrRefused):
		return exitUsage
	}
	return exitUnmeasured
}

func (c *command) run(ctx context.Context, args []string) (int, error) {
	if err := c.parse(args); err != nil {
		return exitUsage, usagef("%w; see '%s --help'", err, program)
	}
	switch {
	case c.help:
		return exitOK, writeHelp(c.stdout)
	case c.version:
		_, err := fmt.Fprintln(c.stdout, program, record.Version())
		return exitOK, err
	case c.completion != "":
		return exitOK, writeCompletion(c.stdout, c.completion)
	case c.list:
		return exitOK, writeList(c.stdout, c.options.Prefix)
	}
	if c.options.Token == "" && os.Getenv(catalog.ForgeTokenVariable) != "" {
		fmt.Fprintf(c.stderr, "%s: $%s is for your forge, and is not used as a job token; to have one, set $%s at both ends\n",
			program, catalog.ForgeTokenVariable, tokenVariable)
	}
	c.options.Log = c.warn
	return c.start(ctx)
}

func (c *command) warn(text string) {
	if !c.quiet {
		fmt.Fprintf(c.stderr, "%s: %s\n", program, text)
	}
}
