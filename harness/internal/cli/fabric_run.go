package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/fabric"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

type fabricRunFlags struct {
	plan    *fabric.PlanOptions
	run     fabric.Options
	test    fabric.Test
	tests   []string
	size    string
	reports reportFlags
	db      *string

	launcher, launcherArgs, testArgs, threshold, minLinkShare string
	groupSize                                                 int
}

func fabricRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run --hostfile FILE [-- COMMAND]",
		Short: "Measure pairs or groups of hosts, and name what is slow",
		Long: `Run measures each pair of the plan in both directions, and compares it with the
other pairs and with the baseline. Doubtful pairs run again alone, to tell
congestion from a fault. Each culprit, be it a host, an adapter, a link or a
switch, is one failure.

Every host needs this version of wiregauge and of the test's program. Beside the
usual reports, drain.txt lists the bad hosts, and fabric.prom has the figures
for Prometheus.

With a COMMAND, it runs that on groups of hosts in place of pairs, and regroups
them until it can name the hosts that slow a group down. The command starts on
this machine. In it, {hosts} is the group's hosts with commas between them,
{hostfile} a file that lists them, and {count} how many they are. Only these
flags then apply: --hostfile, --group-size, --max-pairs, --size, --timeout,
--threshold, --budget, --strict, --out and --report. There, --max-pairs counts
groups; by default it is all of the largest groups, or 64 if that is more.

Exit status:
  0  the fabric is healthy
  1  something is slow, or corrupts data
  2  bad usage or input
  3  a host could not be measured, or may be far slower and was not settled`,
		Example: `  # Try it without a cluster: every host is this machine.
  echo 'node[01-04]' > hosts
  wiregauge fabric run --hostfile hosts --launcher local --duration 100ms

  # Check every RDMA adapter of real hosts, over ssh.
  wiregauge fabric run --hostfile hosts --pattern quick --device all

  # Use perftest, inside a Slurm allocation.
  wiregauge fabric run --hostfile hosts --launcher srun \
      --test ib_write_bw,ib_read_lat --test-args '-x 3'

  # Find the hosts that slow a collective down.
  wiregauge fabric run --hostfile hosts -- \
      mpirun -np {count} --host {hosts} osu_allreduce -m 1048576:1048576`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() == 0 {
				return nil
			}
			return cobra.NoArgs(cmd, args)
		},
	}
	f := &fabricRunFlags{plan: planFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.launcher, "launcher", "ssh", "the `NAME` of the program that reaches the hosts: ssh, mpirun or srun, or a path to one; local runs every host on this machine")
	flags.StringVar(&f.launcherArgs, "launcher-args", "", "further `ARGS` for the launcher, such as '-p 2222'")
	flags.StringSliceVar(&f.tests, "test", fabric.TestNames[:1], "the `LIST` of tests, of which ib_* are perftest's and the others the engine's: "+strings.Join(fabric.TestNames, ", "))
	flags.StringVar(&f.testArgs, "test-args", "", "further `ARGS` for both ends of each pair; for perftest, '-x 3' is a GID index, and '--use_cuda={gpu}' uses the GPU nearest to each adapter")
	flags.StringVar(&f.size, "size", "", "the message `SIZE` (default 1MiB, or 8 for latency); with a COMMAND, the row of its output to judge (default: the largest)")
	flags.DurationVar(&f.test.Duration, "duration", time.Second, "the `TIME` that each pair runs in each direction; perftest takes whole seconds")
	flags.BoolVar(&f.test.Bidirectional, "bidirectional", false, "send both ways at once")
	flags.BoolVar(&f.run.OneWay, "one-way", false, "run each pair only as planned: the client sends, or for a read or a get the server does")
	flags.StringVar(&f.test.Driver, "driver", "", "the `NAME` of the engine's driver (default: verbs on an RDMA adapter, ofi on EFA, ucx for UCP tests, else tcp)")
	flags.StringVar(&f.test.Prefix, "candidate", "", "the folder `PREFIX` on the hosts that perftest, UCX, libfabric or verbs comes from (default: the system's)")
	flags.DurationVar(&f.run.Timeout, "timeout", 0, "give up a pair, a group or a silent host after this `TIME` (default: twice --duration plus 20s; 5m for a group)")
	flags.IntVar(&f.run.FirstPort, "port", 0, "servers listen from this `PORT` upwards; the tcp driver also opens one of the kernel's choice (default: any free one)")
	flags.StringVar(&f.threshold, "threshold", "10%", "the smallest slowdown that matters, as a `PERCENTAGE`")
	flags.StringVar(&f.minLinkShare, "min-link-share", "50%", "RDMA bandwidth under this `PERCENTAGE` of the link's rate is a regression; 0% turns that off")
	flags.IntVar(&f.groupSize, "group-size", 0, "run the COMMAND on `N` hosts at a time, and then on fewer, so let it take its size from {count} (default 8, or half of a smaller fleet)")
	flags.DurationVar(&f.run.Budget, "budget", 5*time.Minute, "the `TIME` for running doubtful pairs again, for each test; with a COMMAND, for regrouping, and then 1h unless given")
	flags.BoolVar(&f.run.Resume, "resume", false, "go on with the interrupted run in --out: run its remaining rounds, and the pairs that had failed")
	flags.BoolVar(&f.run.Strict, "strict", false, "exit 3 if any case is inconclusive")
	flags.BoolVar(&f.run.RequireBaseline, "require-baseline", false, "exit 3 if the fleet has no baseline, even with no store or in a new test")
	f.db = dbFlag(cmd)
	f.reports.register(cmd)
	_ = cmd.RegisterFlagCompletionFunc("test", cobra.FixedCompletions(fabric.TestNames, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = f.execute
	return cmd
}

func (f *fabricRunFlags) execute(cmd *cobra.Command, groupCommand []string) error {
	defer proc.Sweep()
	if err := report.CheckRoom(f.reports.out, f.reports.extra, true); err != nil {
		return err
	}
	if len(groupCommand) > 0 {
		return f.runGroups(cmd, groupCommand)
	} else if f.groupSize != 0 {
		return errors.New("--group-size needs a command to run on the groups, after --")
	}
	o, err := f.options(cmd)
	if err != nil {
		return err
	}
	if o.Baselines, err = store.OpenBaselines(cmd.Context(), *f.db, o.Source); err != nil {
		return err
	}
	defer o.Baselines.Close()
	o.Baselines.RefreshArgs, o.Baselines.Named = append(given(cmd, "db"), filepath.Join(o.Out, "results.json")), storeNamed(cmd)
	if f.launcher == "local" {
		unlock, err := lockOwnCPUs(cmd)
		if err != nil {
			return exitError{code: result.ExitUnmeasured, err: err}
		}
		defer unlock()
	}
	run, err := fabric.Run(cmd.Context(), o)
	if err != nil {
		return err
	}
	return exitAfter(run, f.reports.show(cmd, run))
}

// settings reads the flags that pairs and groups share.
func (f *fabricRunFlags) settings(cmd *cobra.Command) (s fabric.Settings, size record.Size, err error) {
	s = f.run.Settings
	if s.Plan, err = readPlan(cmd, f.plan); err != nil {
		return s, size, err
	}
	if s.Threshold, err = suite.ParseThreshold(f.threshold); err != nil {
		return s, size, fmt.Errorf("--threshold: %w", err)
	}
	if f.size != "" {
		if size, err = record.ParseSize(f.size); err != nil {
			return s, size, fmt.Errorf("--size: %w", err)
		}
	}
	s.Source, _ = source.Detect(cmd.Context(), "", "") // its warnings are about the code under test
	s.Source.ReportURL, s.Log = source.ReportURL(f.reports.out), cmd.ErrOrStderr()
	return s, size, nil
}

// groupFlags are the flags that apply to a group test too.
var groupFlags = []string{"hostfile", "group-size", "max-pairs", "size", "timeout", "threshold", "budget", "strict", "out", "report"}

func (f *fabricRunFlags) runGroups(cmd *cobra.Command, command []string) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(groupFlags, flag.Name) {
			err = fmt.Errorf("--%s is for pairs; a command that runs on groups takes only --%s", flag.Name, strings.Join(groupFlags, ", --"))
		}
	})
	if err != nil {
		return err
	}
	o := fabric.GroupOptions{Command: command, GroupSize: f.groupSize}
	if o.Settings, o.Size, err = f.settings(cmd); err != nil {
		return err
	}
	if !cmd.Flags().Changed("budget") {
		o.Budget = groupBudget
	}
	run, err := fabric.RunGroups(cmd.Context(), o)
	if err != nil {
		return err
	}
	return exitAfter(run, f.reports.show(cmd, run))
}

// groupBudget allows for a dozen launches of a collective that takes minutes.
const groupBudget = time.Hour

func parseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !percent && share > 1 || err != nil || !(share >= 0 && share <= 100) {
		return 0, fmt.Errorf("--min-link-share %q is not a percentage from 0%% to 100%%, such as 90%%", text)
	}
	if percent {
		share /= 100
	}
	return share, nil
}

// lockOwnCPUs keeps a local run, which may use any CPU, off other measurements.
func lockOwnCPUs(cmd *cobra.Command) (unlock func(), err error) {
	return host.Here().Lock(cmd.Context(), host.UsableCPUs(), func(cpu int) {
		fmt.Fprintf(cmd.ErrOrStderr(), "waiting for CPU %d, which another run is measuring on\n", cpu)
	})
}

func (f *fabricRunFlags) options(cmd *cobra.Command) (o fabric.Options, err error) {
	o = f.run
	o.Out, o.Command = f.reports.out, repeatFabricRun(cmd)
	if o.Settings, f.test.Size, err = f.settings(cmd); err != nil {
		return o, err
	}
	if o.MinLinkShare, err = parseShare(f.minLinkShare); err != nil {
		return o, err
	}
	if o.Tests, err = f.listTests(); err != nil {
		return o, err
	}
	launcherArgs, err := shellquote.Split(f.launcherArgs)
	if err != nil {
		return o, fmt.Errorf("--launcher-args: %w", err)
	}
	if o, err = o.Resolve(); err != nil {
		return o, err
	}
	o.Launcher, err = host.NewRemote(f.launcher, launcherArgs)
	return o, err
}

func (f *fabricRunFlags) listTests() (tests []fabric.Test, err error) {
	test := f.test
	if test.Args, err = shellquote.Split(f.testArgs); err != nil {
		return nil, fmt.Errorf("--test-args: %w", err)
	}
	if test.Prefix != "" {
		if test.Prefix, err = filepath.Abs(test.Prefix); err != nil {
			return nil, err
		}
	}
	for _, test.Name = range f.tests {
		tests = append(tests, test)
	}
	return tests, nil
}

// repeatFabricRun gives this command without the flags that choose its rounds
// and tests.
func repeatFabricRun(cmd *cobra.Command) string {
	var names []string
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"pattern", "config", "test", "resume"}, flag.Name) {
			names = append(names, flag.Name)
		}
	})
	return cmd.CommandPath() + " " + shellquote.Join(given(cmd, names...)...)
}
