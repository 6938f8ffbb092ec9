// Command rails shows that bandwidth adds up over rails. It makes two hosts,
// limits each of their rails to the same rate, and sets two rails against one
// in interleaved launches. It needs root, for the hosts' namespaces.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/ci/testenv/cluster"
	"github.com/wiregauge/wiregauge/engine/record"
)

const target = 1.8

// setups are what is launched in each turn. The first is the one to beat.
var setups = []struct {
	name  string
	flags []string
}{
	{"one rail", []string{"--rails", "eth1"}},
	{"two rails, round-robin", []string{"--rails", "eth1,eth2", "--policy", "round-robin"}},
	{"two rails, random", []string{"--rails", "eth1,eth2", "--policy", "random"}},
}

type bench struct {
	bin      string
	rate     float64
	turns    int
	duration time.Duration
}

func main() {
	var b bench
	pflag.StringVar(&b.bin, "bin", "bin", "the folder that holds wiregauge-engine")
	pflag.Float64Var(&b.rate, "rate", 125e6, "the limit on each rail, in bytes a second")
	pflag.IntVar(&b.turns, "turns", 5, "the launches of each setup")
	pflag.DurationVar(&b.duration, "duration", time.Second, "the timed part of a launch")
	pflag.Parse()
	if err := b.run(); err != nil {
		fmt.Fprintln(os.Stderr, "rails:", err)
		os.Exit(1)
	}
}

func (b bench) run() error {
	if b.turns < 1 {
		return errors.New("--turns must be at least 1")
	}
	bin, err := filepath.Abs(b.bin)
	if err != nil {
		return err
	}
	options := cluster.Options{Hosts: 2, Rails: 3, Path: []string{bin}}
	if err := cluster.Available(options); err != nil {
		fmt.Println("rails: skipped:", err)
		return nil
	}
	c, err := cluster.New(options)
	if err != nil {
		return err
	}
	defer c.Close()
	client, server := c.Hosts[0], c.Hosts[1]
	if err := client.Throttle(b.rate); err != nil {
		return err
	}
	bandwidths := make([][]float64, len(setups))
	for range b.turns {
		for i, setup := range setups {
			bandwidth, err := b.launch(client, server, setup.flags)
			if err != nil {
				return fmt.Errorf("%s: %w", setup.name, err)
			}
			bandwidths[i] = append(bandwidths[i], bandwidth)
		}
	}
	return b.report(bandwidths)
}

func (b bench) launch(client, server *cluster.Host, flags []string) (float64, error) {
	serving := server.Command("", "wiregauge-engine")
	if err := serving.Start(); err != nil {
		return 0, err
	}
	argv := []string{"wiregauge-engine", server.Name, "-t", "put_bw", "-s", "64KiB", "--duration", b.duration.String(), "--json"}
	measuring := client.Command("", append(argv, flags...)...)
	measuring.Stderr = os.Stderr
	out, err := measuring.Output()
	if err != nil {
		return 0, err // the server ends with the cluster
	}
	var first record.Record
	if err := errors.Join(serving.Wait(), json.NewDecoder(bytes.NewReader(out)).Decode(&first)); err != nil {
		return 0, err
	}
	return first.Value, nil
}

func (b bench) report(bandwidths [][]float64) error {
	fmt.Printf("put_bw at 64 KiB, each rail limited to %s; median and range of %d turns\n\n",
		record.FormatValue(b.rate, record.BytesPerSecond), b.turns)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "case\tbandwidth\tto one rail\ttarget")
	for i, setup := range setups {
		fmt.Fprintf(table, "%s\t%s\t", setup.name, record.FormatValue(median(bandwidths[i]), record.BytesPerSecond))
		if i == 0 {
			fmt.Fprintln(table, "\t")
			continue
		}
		ratios := make([]float64, b.turns)
		for turn := range ratios {
			ratios[turn] = bandwidths[i][turn] / bandwidths[0][turn]
		}
		verdict := "met"
		if median(ratios) < target {
			verdict = "MISSED"
		}
		fmt.Fprintf(table, "%.2fx (%.2f to %.2f)\tat least %vx: %s\n", median(ratios), slices.Min(ratios), slices.Max(ratios), target, verdict)
	}
	return table.Flush()
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
