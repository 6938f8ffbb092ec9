package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/wiregauge/wiregauge/engine/perf"
)

const helpWidth = 110

const helpHead = `wiregauge-engine measures communication between two processes. It takes ucx_perftest's flags.

Usage:
  wiregauge-engine -l -t TEST [flags]             both ends on this host
  wiregauge-engine [flags]                        a server, for one client
  wiregauge-engine SERVER -t TEST [flags]         its client, which prints the results
  mpirun -np 2 wiregauge-engine -t TEST [flags]   two ranks of an MPI or Slurm job

Examples:
  wiregauge-engine -l -t put_lat
  wiregauge-engine -l -t am_bw -x tcp --sizes 8:1MiB --duration 100ms -f
  wiregauge-engine -l -t put_bw -x cma -s 1MiB --duration 1s --verify --json
  wiregauge-engine -l -t tag_lat --prefix /opt/ucx-main
  wiregauge-engine node07 -t put_bw --driver verbs -d mlx5_0 -s 64KiB --duration 5s --bidirectional
  mpirun -np 4 wiregauge-engine -t alltoall --rails eth0,eth1 --policy random
`

const helpFoot = `
-x shm, cma or tcp without -d picks a built-in driver. A UCP test, or -x with -d, runs over UCX.
With none of these, the driver is shm on one host and tcp between two.

Exit status: 0 measured; 1 data arrived wrong; 2 bad usage; 3 could not measure, or every case was skipped.
`

func writeHelp(w io.Writer) error {
	var b strings.Builder
	b.WriteString(helpHead + "\nTests:\n")
	for _, k := range perf.Kinds() {
		fmt.Fprintf(&b, "  %-14s%s\n", k.Name, k.Summary)
	}
	fmt.Fprintf(&b, "  %-14s%s\n", perf.AllToAllName, "check the data and the balance of --rails, among two or more ranks or SERVERs")
	for _, s := range new(settings).sections() {
		fmt.Fprintf(&b, "\n%s:\n", s.title)
		for _, f := range describe(s) {
			name := "    --" + f.long
			if f.short != "" {
				name = strings.Join(f.spellings(), ", ")
			}
			b.WriteString(wrap(fmt.Sprintf("  %-28s", name+" "+f.argument), strings.Fields(f.usage)))
		}
	}
	_, err := io.WriteString(w, b.String()+helpFoot)
	return err
}

func writeList(w io.Writer, prefix string) error {
	var b strings.Builder
	for _, o := range perf.Offers(prefix) {
		fmt.Fprintf(&b, "%s: %s\n%s", o.Driver, o.Summary, wrap("  tests:  ", o.Tests))
		if o.Unavailable != nil {
			fmt.Fprintf(&b, "  not available: %v\n", o.Unavailable)
		}
		for _, d := range o.Devices {
			flags := "--driver " + o.Driver
			if d.Transport != "" && d.Transport != o.Driver {
				flags = "-x " + d.Transport
			}
			words := strings.Fields(flags + " -d " + d.Name)
			if d.Note != "" {
				words = append(words, "("+d.Note+")")
			}
			if len(d.Tests) > 0 {
				words = append(append(words, "can do"), d.Tests...)
			}
			b.WriteString(wrap("  device: ", words))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// wrap fills lines with words, indented under the first.
func wrap(label string, words []string) string {
	text, width := label, len(label)
	for i, word := range words {
		if i > 0 && width+1+len(word) > helpWidth {
			text, width = text+"\n"+strings.Repeat(" ", len(label)), len(label)
		} else if i > 0 {
			word = " " + word
		}
		text, width = text+word, width+len(word)
	}
	return text + "\n"
}
