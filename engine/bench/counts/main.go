// Command counts shows that the engine's counts repeat. It launches each case
// many times, on an idle machine and then beside two busy processes.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
)

// The targets. The other three counts must be equal.
const (
	mostSpread = 0.001 // of instructions
	mostTime   = 500 * time.Millisecond
)

type benchCase struct{ name, flags, prefix string }

var cases = []benchCase{
	{"shm am_lat", "-t am_lat", ""},
	{"tcp am_bw", "-t am_bw -x tcp", ""},
	{"UCX posix tag_lat", "-t tag_lat -x posix", ""},
	{"UCX tcp tag_lat", "-t tag_lat -x tcp -d lo", ""},
	{"new UCX posix am_bw", "-t am_bw -x posix -d memory", testenv.NewUCXPrefix()},
	{"new UCX posix tag_lat", "-t tag_lat -x posix", testenv.NewUCXPrefix()},
	{"new UCX tcp tag_bw", "-t tag_bw -x tcp -d lo", testenv.NewUCXPrefix()},
	{"new UCX cma rendezvous", "-t tag_lat -x posix,cma -s 65536", testenv.NewUCXPrefix()},
	{"libfabric shm tag_lat", "-t tag_lat --driver ofi -x shm", ""},
	{"libfabric tcp tag_lat", "-t tag_lat --driver ofi -x tcp", ""},
	{"new libfabric shm tag_lat", "-t tag_lat --driver ofi -x shm", testenv.NewLibfabricPrefix()},
	{"new libfabric tcp am_bw", "-t am_bw --driver ofi -x tcp", testenv.NewLibfabricPrefix()},
}

type bench struct {
	bin      string
	launches int
}

func main() {
	var b bench
	pflag.StringVar(&b.bin, "bin", "bin", "the folder that holds wiregauge-engine")
	pflag.IntVar(&b.launches, "launches", 20, "the launches of each case, idle and again beside busy processes")
	pflag.Parse()
	if err := b.run(); err != nil {
		fmt.Fprintln(os.Stderr, "counts:", err)
		os.Exit(1)
	}
}

// run fails if a count varies. A launch that is slow is only marked.
func (b bench) run() error {
	if b.launches < 1 {
		return errors.New("--launches must be at least 1")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "case\t%s\tspread\tidle launch\tbusy launch\tagainst equal counts, %g%% and %v\n",
		strings.Join(catalog.Counts(), "\t"), 100*mostSpread, mostTime)
	var failures []error
	for _, c := range cases {
		figures := map[string][]float64{}
		idle, err := b.launchAll(c, 0, figures)
		var busy time.Duration
		if err == nil {
			busy, err = b.launchAll(c, 2, figures)
		}
		if skipped := skip(""); errors.As(err, &skipped) {
			fmt.Fprintf(os.Stderr, "counts: %s: skipped: %s\n", c.name, skipped)
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		cells, spread, repeats := summarise(figures)
		verdict := "met"
		if !repeats {
			verdict = "MISSED: the counts vary"
			failures = append(failures, fmt.Errorf("the counts of %s vary", c.name))
		} else if idle > mostTime {
			verdict = "exact, but slower"
		}
		fmt.Fprintf(table, "%s\t%s\t%.3f%%\t%.2f s\t%.2f s\t%s\n", c.name, cells, 100*spread, idle.Seconds(), busy.Seconds(), verdict)
	}
	return errors.Join(failures...)
}

// summarise gives the range of each count, and the relative spread of the instructions.
func summarise(figures map[string][]float64) (cells string, spread float64, repeats bool) {
	var ranges []string
	repeats = true
	for _, metric := range catalog.Counts() {
		low, high := slices.Min(figures[metric]), slices.Max(figures[metric])
		text := fmt.Sprintf("%.2f", low)
		if high != low {
			text += fmt.Sprintf(" to %.2f", high)
		}
		ranges = append(ranges, text)
		if metric == catalog.Instructions {
			spread = high/low - 1
		} else if high != low {
			repeats = false
		}
	}
	return strings.Join(ranges, "\t"), spread, repeats && spread <= mostSpread
}

// skip is the reason that a case cannot be counted here.
type skip string

func (s skip) Error() string { return string(s) }

// launchAll adds each launch's counts to figures, and gives the median time of a launch.
func (b bench) launchAll(c benchCase, busyProcesses int, figures map[string][]float64) (time.Duration, error) {
	if _, err := os.Stat(c.prefix); c.prefix != "" && err != nil {
		return 0, skip(err.Error())
	}
	for range busyProcesses {
		busy := exec.Command("sh", "-c", "while :; do :; done")
		busy.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if err := busy.Start(); err != nil {
			return 0, err
		}
		defer func() {
			_ = busy.Process.Kill() // Wait then reports the signal
			_ = busy.Wait()
		}()
	}
	var times []time.Duration
	for i := range b.launches {
		args := append([]string{"-l", "--count", "--json", "--prefix=" + c.prefix}, strings.Fields(c.flags)...)
		engine := exec.Command(filepath.Join(b.bin, catalog.Program), args...)
		// The size of the environment moves the stack, and must not move a count.
		engine.Env = append(os.Environ(), "PADDING="+strings.Repeat("x", 211*i))
		began := time.Now()
		out, err := engine.CombinedOutput()
		if engine.ProcessState == nil {
			return 0, err
		}
		times = append(times, time.Since(began))
		records := recordsIn(out)
		if len(records) == 1 && records[0].Status == record.Skipped {
			return 0, skip(records[0].Reason)
		} else if err != nil || len(records) != len(catalog.Counts()) {
			return 0, fmt.Errorf("%v with %d records: %.1000s", engine.ProcessState, len(records), out)
		}
		for _, r := range records {
			figures[r.Metric] = append(figures[r.Metric], r.Value)
		}
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

// recordsIn passes over the lines that are warnings.
func recordsIn(out []byte) (records []record.Record) {
	for line := range bytes.Lines(out) {
		var r record.Record
		if json.Unmarshal(line, &r) == nil {
			records = append(records, r)
		}
	}
	return records
}
