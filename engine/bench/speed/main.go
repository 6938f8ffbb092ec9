// Command speed sets the engine against ucx_perftest and fi_pingpong, each in two
// versions, and against a bare ping-pong: on the same CPUs, launched in turn. It
// prints each ratio with an interval, beside its target.
//
// Both sides run as a client and a server on the same two CPUs. A virtual machine's
// host may move those about, so that a cache line takes under 100 ns between them
// at some times (near) and about 300 ns at others (far). A pair of launches
// therefore counts only if the reference probe held still throughout.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/topo"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "speed:", err)
		os.Exit(1)
	}
}

func run() error {
	bin := pflag.String("bin", "bin", "the `folder` that holds wiregauge-engine")
	filter := pflag.String("rows", "", "run only the rows whose names match `regex`")
	each := pflag.Duration("time", 12*time.Second, "the `time` for a usual row")
	prefixes := pflag.StringSlice("ucx", []string{"/usr", testenv.NewUCXPrefix()}, "the `prefixes` of the UCX builds")
	libfabrics := pflag.StringSlice("libfabric", []string{"/usr", testenv.NewLibfabricPrefix()}, "the `prefixes` of the libfabric builds")
	mpis := pflag.StringSlice("mpi", nil, "`PREFIX=OSU_LATENCY` for each MPI: its prefix, and an osu_latency that was compiled with it")
	pflag.Parse()
	wanted, err := regexp.Compile(*filter)
	if err != nil {
		return err
	}
	machine, err := topo.Load("")
	if err != nil {
		return err
	}
	cpus, err := machine.PickCPUs(nil, nil)
	if err != nil || len(cpus) < 2 {
		return errors.Join(err, errors.New("two CPUs are needed"))
	}
	scratch, err := os.MkdirTemp("", "wiregauge-speed-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b := &bench{engine: filepath.Join(*bin, "wiregauge-engine"), cpus: cpus}
	if err := b.buildBare(scratch); err != nil {
		return err
	}
	b.findRivals(*prefixes, *libfabrics)
	if err := b.findMPIs(*mpis); err != nil {
		return err
	}
	rows := slices.DeleteFunc(b.rows(*each), func(r row) bool { return !wanted.MatchString(r.name) })
	if len(rows) == 0 {
		return fmt.Errorf("no row matches %q", *filter)
	}

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if err := b.keepAwake(ctx); err != nil {
		return err
	}
	fmt.Printf("%s (%s), CPUs %s. A ratio is ours to theirs: the median over pairs of launches, with its 95%% interval.\n"+
		"A pair counts only if the reference probe read the same before, between and after its launches.\n"+
		"Where it read very differently from pair to pair, the pairs are also shown apart, by its reading.\n\n",
		machine.Model, machine.Microarch, topo.FormatCPUList(cpus))
	fmt.Printf(layout, "row", "against", "ours", "theirs", "ratio", "pairs", "target", "")
	for i, r := range rows {
		if i == 0 || r.group != rows[i-1].group {
			fmt.Printf("\n%s\n", r.group)
		}
		results, err := b.play(r)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		for _, result := range results {
			result.print(r)
		}
	}
	return nil
}
