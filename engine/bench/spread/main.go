// Spread measures how much two launches of the same build differ, and what such a
// pair costs, under the engine's first method and under its latest. The cases are
// those of ci/suites/ucx-engine.yaml, and the two methods take turns.
package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
)

func ucxCase(test, transport, device, layout string, size int64) catalog.Case {
	params := catalog.Params{Test: test, Driver: "ucx", Transport: transport, Device: device, Layout: layout, Duration: 4 * time.Millisecond}
	return catalog.Case{Params: params, Size: record.Bytes(size)}
}

var cases = []catalog.Case{
	ucxCase("put_lat", "posix", "memory", "", 8),
	ucxCase("am_lat", "posix", "memory", "", 8),
	ucxCase("am_bw", "posix", "memory", "bcopy", 4<<10),
	ucxCase("put_bw", "cma", "memory", "zcopy", 256<<10),
	ucxCase("am_lat", "tcp", "lo", "", 8),
	ucxCase("tag_lat", "shm", "", "", 8),
	ucxCase("tag_lat", "shm", "", "", 4<<10),
	ucxCase("tag_bw", "shm", "", "", 8),
	ucxCase("tag_bw", "shm", "", "", 256<<10),
	ucxCase("ucp_am_lat", "shm", "", "", 8),
	ucxCase("ucp_put_lat", "shm", "", "", 8),
	ucxCase("stream_lat", "shm", "", "", 8),
}

// method is one way to launch a pair of every case, and what it has given so far.
type method struct {
	pair        func(catalog.Command) (a, b []float64, err error)
	differences [][]float64 // of each case, as logarithms
	values      [][]float64
	took        time.Duration
}

func main() {
	bin := pflag.String("bin", "bin", "`DIR` that holds wiregauge-engine")
	prefix := pflag.String("prefix", "", "the build of UCX in `DIR`, in place of the system's")
	pairs := pflag.Int("pairs", 40, "the `COUNT` of pairs of each case and method")
	pflag.Parse()
	if err := run(catalog.Command{Engine: filepath.Join(*bin, catalog.Program), Prefix: *prefix, Probe: true}, max(*pairs, 1)); err != nil {
		fmt.Fprintln(os.Stderr, "bench-spread:", err)
		os.Exit(1)
	}
}

func run(command catalog.Command, pairs int) error {
	first, latest := &method{pair: oneAfterTheOther}, &method{pair: inTurns}
	for range pairs {
		if err := errors.Join(first.add(command), latest.add(command)); err != nil {
			return err
		}
	}
	fmt.Printf("The spread between two launches of one build, from %d pairs\n", pairs)
	fmt.Printf("  %-28s %9s %9s   %s\n", "case", "method 1", "method 2", "figure, 2 against 1")
	for i, c := range cases {
		var ratios []float64
		for n := range pairs {
			ratios = append(ratios, latest.values[i][n]/first.values[i][n])
		}
		fmt.Printf("  %-28s %8.1f%% %8.1f%%   %.2f\n", fmt.Sprint(c.Test, " ", c.Transport, " ", c.Size),
			100*spread(first.differences[i]), 100*spread(latest.differences[i]), median(ratios))
	}
	each := func(m *method) float64 { return 1e3 * m.took.Seconds() / float64(pairs*len(cases)) }
	fmt.Printf("  %-28s %6.0f ms %6.0f ms\n", "one pair of one case takes", each(first), each(latest))
	return nil
}

func (m *method) add(command catalog.Command) error {
	began := time.Now()
	a, b, err := m.pair(command)
	if err != nil {
		return err
	}
	m.took += time.Since(began)
	if m.values == nil {
		m.values, m.differences = make([][]float64, len(cases)), make([][]float64, len(cases))
	}
	for i := range cases {
		m.values[i], m.differences[i] = append(m.values[i], a[i]), append(m.differences[i], math.Log(a[i]/b[i]))
	}
	return nil
}

func oneAfterTheOther(command catalog.Command) (a, b []float64, err error) {
	for _, c := range cases {
		c.Method = catalog.FirstMethod
		command.Cases = []catalog.Case{c}
		for _, side := range []*[]float64{&a, &b} {
			figures, err := launch(command)
			if err != nil {
				return nil, nil, err
			}
			*side = append(*side, figures...)
		}
	}
	return a, b, nil
}

func inTurns(command catalog.Command) (a, b []float64, err error) {
	for _, c := range cases {
		c.Method = catalog.LatestMethod
		command.Cases = append(command.Cases, c)
	}
	command.Turns = rand.Text()
	leader := command
	leader.FirstTurn = true
	var both errgroup.Group
	both.Go(func() (err error) { a, err = launch(leader); return err })
	both.Go(func() (err error) { b, err = launch(command); return err })
	err = both.Wait()
	return a, b, err
}

// launch gives the figure of each of a command's cases.
func launch(command catalog.Command) (figures []float64, err error) {
	argv := command.Loopback()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	for line := range bytes.Lines(out) {
		var r record.Record
		if json.Unmarshal(line, &r) == nil && r.Primary && r.Status == record.Measured {
			figures = append(figures, r.Value)
		}
	}
	if err == nil && len(figures) != len(command.Cases) {
		err = fmt.Errorf("%d of %d cases were measured", len(figures), len(command.Cases))
	}
	return figures, err
}

// spread estimates the standard deviation of differences whose centre is zero, in
// a way that a few wild ones do not move.
func spread(differences []float64) float64 {
	const normalFactor = 1.4826
	sizes := make([]float64, len(differences))
	for i, d := range differences {
		sizes[i] = math.Abs(d)
	}
	return normalFactor * median(sizes)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
