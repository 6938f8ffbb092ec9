package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiregauge/wiregauge/engine/pattern"
	"github.com/wiregauge/wiregauge/harness/internal/fabric"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
)

func fabricCommand() *cobra.Command {
	cmd := group("fabric", "Find the slow host, adapter, link or switch of a cluster",
		fabricPlanCommand(), fabricRunCommand(), fabricAgentCommand())
	cmd.Long = `The fabric commands measure a cluster's network between pairs of its hosts, and
name the host, adapter, link or switch that is slow. The pairs that run at the
same time are a round. Plan shows the rounds, and run measures them.`
	cmd.Example = `  echo 'node[01-08]' > hosts
  wiregauge fabric plan --hostfile hosts --pattern quick
  wiregauge fabric run --hostfile hosts --pattern quick --device all`
	return cmd
}

// planFlags adds the flags that say which pairs run.
func planFlags(cmd *cobra.Command) *fabric.PlanOptions {
	o, flags := new(fabric.PlanOptions), cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.Hostfile, "hostfile", "", "a `FILE` with a host, or a range such as node[01-64], on each line (required)")
	flags.StringVar(&o.Pattern, "pattern", fabric.Patterns[0], "the `NAME` of the way to pair hosts, which 'wiregauge fabric plan --help' describes: "+strings.Join(fabric.Patterns, ", "))
	flags.StringVar(&o.Config, "config", "", "a `FILE` of rounds, as plan prints them, in place of --pattern")
	flags.IntVar(&o.MaxPairs, "max-pairs", 0, "run at most `N` pairs at once; two hosts on four adapters count as four (default: no limit)")
	flags.StringSliceVar(&o.Devices, "device", nil, "the `LIST` of adapters or interfaces that each pair runs on at once, by name, NAME:PORT or index; all is the RDMA adapters that at least half of the hosts have up (default: TCP to the host's name, or perftest's first adapter)")
	flags.StringVar(&o.Ibnetdiscover, "ibnetdiscover", "", "a `FILE` with the output of ibnetdiscover, with or without -p, so that switches and cables can be named; distances are from the adapters of --device")
	flags.StringVar(&o.Ibstat, "ibstat", "", "a `FILE` with a line 'VM_hostname NAME' for each host, and then its GUIDs or its output of ibstat; not needed where adapters describe themselves as 'node01 mlx5_0'")
	flags.StringVar(&o.Routes, "routes", "", "a `FILE` with the switches' forwarding tables, so that one bad spine of several can be named: the output of dump_fts, or of ibroute for each switch, or opensm-lfts.dump")
	flags.IntVar(&o.MinDist, "min-dist", 2, "topo-aware pairs are at least `N` links apart; two hosts on one switch are 2 apart")
	flags.IntVar(&o.MaxDist, "max-dist", 6, "topo-aware pairs are at most `N` links apart")
	_ = cmd.RegisterFlagCompletionFunc("pattern", cobra.FixedCompletions(fabric.Patterns, cobra.ShellCompDirectiveNoFileComp))
	return o
}

func readPlan(cmd *cobra.Command, o *fabric.PlanOptions) (*fabric.Plan, error) {
	plan, err := fabric.NewPlan(*o)
	if err == nil && o.Config != "" && cmd.Flags().Changed("pattern") {
		plan.Warnings = append(plan.Warnings, "--pattern is ignored, since --config gives the rounds")
	}
	return plan, err
}

func fabricPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan --hostfile FILE",
		Short: "Print which pairs would run in which round",
		Long: `Plan prints the pairs that 'fabric run' would measure, and contacts no host.
Each line is a round, whose pairs run at the same time, written as
server,client;server,client. Hosts are numbered from 0 in the hostfile's order.
That is SuperBench's format, and --config reads it.

Patterns:
  one-to-one    every pair once, no host twice in a round, in the fewest rounds
  one-to-many   a round for each host, as the client of all others
  many-to-one   a round for each host, as the server of all others
  topo-aware    a round for each distance from --min-dist to --max-dist
  quick         three or four rounds, which are enough to find a bad host`,
		Example: `  echo 'node[01-08]' > hosts
  wiregauge fabric plan --hostfile hosts
  wiregauge fabric plan --hostfile hosts --device mlx5_0,mlx5_1 --max-pairs 4

  # Pair the hosts by their distance in an InfiniBand fabric.
  wiregauge fabric plan --hostfile hosts --pattern topo-aware \
      --ibnetdiscover topology.txt`,
		Args: cobra.NoArgs,
	}
	o := planFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		plan, err := readPlan(cmd, o)
		if err != nil {
			return err
		}
		if o.MaxPairs > 0 && slices.Contains(o.Devices, fabric.AllDevices) {
			return errors.New("plan does not ask the hosts how many adapters 'all' is; list them, as in --device mlx5_0,mlx5_1")
		}
		if o.MaxPairs > 0 && o.MaxPairs < len(o.Devices) {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("in each round the %d adapters take turns, %d at a time", len(o.Devices), o.MaxPairs))
		}
		for _, warning := range plan.Warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
		}
		return pattern.Write(cmd.OutOrStdout(), plan.Rounds(len(o.Devices)))
	}
	return cmd
}

func fabricAgentCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "agent",
		Short:  "What wiregauge starts on each other host",
		Hidden: true,
		Args:   cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			host.Serve(cmd.Context(), cmd.InOrStdin(), secret.Bare(cmd.OutOrStdout()))
		},
	}
}
