package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/gate"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// measureFlags are the flags of every command that runs a suite.
type measureFlags struct {
	suite, filter, cpus, sysroot, candidate, format string
	budget                                          time.Duration
	results                                         []string
}

// register adds all the flags.
func (m *measureFlags) register(cmd *cobra.Command) {
	m.registerLaunch(cmd)
	f := cmd.Flags()
	f.StringVar(&m.candidate, "candidate", "", "the folder `PREFIX` in which the build under test is installed; the suite calls it {prefix}")
	f.StringArrayVar(&m.results, "results", nil, "launch nothing, and read a benchmark's saved output from `[TEST=]FILE`; TEST names its cases; may be repeated")
	f.StringVar(&m.format, "format", "", "read only the format `NAME` in --results; 'wiregauge parse --help' lists them (default: detected)")
}

// registerLaunch adds those that do not say what is measured.
func (m *measureFlags) registerLaunch(cmd *cobra.Command) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&m.suite, "suite", "", "the suite `FILE`, which lists the tests (default: the built-in suite)")
	f.StringVar(&m.filter, "filter", "", "run only the cases whose id, or whose test's name, holds a match of `REGEX`, such as '^shm/' or '/8$'")
	f.DurationVar(&m.budget, "budget", 0, "the `TIME` to go on launching, such as 90s, not counting builds; a case that may be far slower can take half as long again (default 5m)")
	f.StringVar(&m.cpus, "cpus", "", "measure on this `LIST` of CPUs, such as 2,3 or 4-7 (default: the same two on every run, near the test's adapter)")
	f.StringVar(&m.sysroot, "sysroot", "", "learn the machine from the sys and proc folders under `DIR`, in place of /sys and /proc")
}

// options checks the flags and reads the suite.
func (m *measureFlags) options(cmd *cobra.Command) (gate.Options, error) {
	return m.optionsWith(cmd, suite.Load)
}

func (m *measureFlags) optionsWith(cmd *cobra.Command, load func(path string) (*suite.Suite, error)) (opt gate.Options, err error) {
	opt = gate.Options{Budget: m.budget, Sysroot: m.sysroot, Results: m.results, Format: m.format, Log: cmd.ErrOrStderr()}
	switch {
	case cmd.Flags().Changed("budget") && m.budget <= 0:
		return opt, errors.New("--budget must be above zero, such as 90s")
	case m.format != "" && m.results == nil:
		return opt, errors.New("--format is for --results; a suite's test has its own format: key")
	case m.format != "" && !slices.Contains(format.Names(), m.format):
		return opt, fmt.Errorf("unknown --format %q; use one of %s", m.format, strings.Join(format.Names(), ", "))
	}
	if opt.Suite = suite.Empty(); m.suite != "" || m.results == nil {
		if opt.Suite, err = load(m.suite); err != nil {
			return opt, err
		}
	}
	for _, test := range opt.Suite.Tests {
		secret.LearnSettings(test.Env...)
		secret.LearnCommand(slices.Concat(test.Command, test.Server, test.Launcher))
		if test.Engine != nil {
			secret.LearnCommand(test.Engine.Args)
		}
	}
	// The log then names a test as the reports will.
	for _, test := range opt.Suite.Tests {
		for _, id := range test.IDs() {
			secret.Exempt(id)
		}
	}
	if opt.Filter, err = suite.NewFilter(m.filter); err != nil {
		return opt, err
	}
	if m.cpus != "" {
		if opt.CPUs, err = topo.ParseCPUList(m.cpus); err != nil {
			return opt, fmt.Errorf("--cpus: %w", err)
		}
	}
	opt.Candidate, err = prefixFlag(cmd, "candidate")
	return opt, err
}

// prefixFlag gives the absolute path of a build's prefix, or "" if the flag
// was not given. An empty one, from an unset variable, is refused: it would
// quietly change what is compared.
func prefixFlag(cmd *cobra.Command, name string) (string, error) {
	if !cmd.Flags().Changed(name) {
		return "", nil
	}
	dir := cmd.Flags().Lookup(name).Value.String()
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("--%s %q is not a folder; give the prefix that the build was installed in", name, dir)
	}
	return filepath.Abs(dir)
}

// dbFlag adds --db.
func dbFlag(cmd *cobra.Command) *string {
	path := cmp.Or(os.Getenv("WIREGAUGE_DB"), store.DefaultPath)
	return cmd.Flags().String("db", path, "the `STORE` of baselines, also set by $WIREGAUGE_DB: a file, git:BRANCH for a branch of origin, git:REMOTE#BRANCH, or a text export, which is only read")
}

// storeNamed reports whether the user chose the store, and so expects one.
func storeNamed(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("db") || os.Getenv("WIREGAUGE_DB") != ""
}

// given repeats those of the named flags that the user gave.
func given(cmd *cobra.Command, names ...string) []string {
	var args []string
	for _, name := range names {
		f := cmd.Flags().Lookup(name)
		list, isList := f.Value.(pflag.SliceValue)
		switch {
		case !f.Changed && (name != "db" || !storeNamed(cmd)):
		case isList:
			for _, value := range list.GetSlice() {
				args = append(args, "--"+name, value)
			}
		case f.Value.Type() != "bool":
			args = append(args, "--"+name, f.Value.String())
		case f.Value.String() == "true":
			args = append(args, "--"+name)
		case f.DefValue == "true":
			args = append(args, "--"+name+"=false")
		}
	}
	return args
}
