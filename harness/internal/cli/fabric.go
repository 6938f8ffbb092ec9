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
	cmd.Example = `  wiregauge fabric plan --hostfile hosts --max-pairs 16
  wiregauge fabric run --hostfile hosts --pattern quick --device all`
	return cmd
}

// planFlags adds the flags that say which pairs run.
func planFlags(cmd *cobra.Command) *fabric.PlanOptions {
	o, flags := new(fabric.PlanOptions), cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.Hostfile, "hostfile", "", "`FILE` with a host, or a range such as node[01-64], on each line")
	flags.StringVar(&o.Pattern, "pattern", fabric.Patterns[0], "`NAME`: "+strings.Join(fabric.Patterns, ", "))
	flags.StringVar(&o.Config, "config", "", "`FILE` of rounds, as plan prints them, in place of a pattern")
	flags.IntVar(&o.MaxPairs, "max-pairs", 0, "run at most `N` pairs at once, counting each adapter (default: no cap)")
	flags.StringSliceVar(&o.Devices, "device", nil, "`LIST` of adapters or interfaces to run each pair on, by name or index, or all")
	flags.StringVar(&o.Ibnetdiscover, "ibnetdiscover", "", "`FILE` with the output of ibnetdiscover, with or without -p")
	flags.StringVar(&o.Ibstat, "ibstat", "", "`FILE` with a line 'VM_hostname NAME' for each host, then its GUIDs")
	flags.StringVar(&o.Routes, "routes", "", "`FILE` with the switches' forwarding tables: the output of dump_fts, or of ibroute for each switch")
	flags.IntVar(&o.MinDist, "min-dist", 2, "topo-aware pairs are at least `N` links apart; one switch is 2")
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
		Long: `Plan prints a round a line, as server,client;server,client. Hosts are numbered
from 0 in the hostfile's order. That is SuperBench's format, and --config reads it.

  one-to-one    every pair once, no host twice in a round, in the fewest rounds
  one-to-many   a round for each host, as the client of all others
  many-to-one   a round for each host, as the server of all others
  topo-aware    a round for each distance from --min-dist to --max-dist
  quick         three or four rounds, which are enough to find a bad host`,
		Example: `  wiregauge fabric plan --hostfile hosts --pattern one-to-one --max-pairs 16
  wiregauge fabric plan --hostfile hosts --pattern topo-aware --ibstat ibstat.txt --ibnetdiscover topology.txt
  wiregauge fabric plan --hostfile hosts --config rounds.txt --device mlx5_0,mlx5_1 --max-pairs 8`,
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
