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
Without --driver, the first line that fits chooses the driver:
  a test named mpi_*                      mpi
  -x verbs, ucx, ofi, mpi or null         the one of that name
  -x shm, cma or tcp, without -d          the one of that name
  a UCP test, or any other -x or -d       ucx
  none of these                           shm on one host, and tcp between two

Servers and jobs:
  The client describes the test. A server keeps its own -c and --prefix, and its own -d, --rails, --ib-port,
  --gid-index and --pkey-index outrank its client's. Under mpirun or srun, rank 0 is the client. Give -l or -p
  there to make an engine ignore the other ranks. Inside sbatch --export=NONE, give srun --export=ALL.

Batch files:
  Each line is a name and then a test's flags, which override the command line's, as in "ping -t am_lat".
  A # starts a comment. A line that this machine cannot run is skipped, and the rest go on.

With shm, cma and tcp:
  -O, -D and -H change nothing. With --driver tcp, -d names an interface. Over tcp, a put is the same as an
  active message, and -E sleep works; shm and cma always poll.

With ucx:
  In a UCT test, -x and -d are the transport and the device (default posix on one host, and tcp between two).
  The default -D is the first of short, bcopy and zcopy that fits. In a UCP test, -x and -d set UCX_TLS and
  UCX_NET_DEVICES. Only UCP tests can sleep with -E, or take --generic and --multi-send.

With ofi:
  -x is the provider (default shm on one host, and tcp between two), and -d its domain, as --list names it.
  -D short always injects, and -D zcopy never does. By default, messages and a ping-pong's puts are injected
  if they fit. -O is 64 for bandwidth and rate.

With verbs:
  -d is an adapter's name, or its index in 'wiregauge topo', and may end in :PORT (default the first that is
  active). -D short always sends inline, and -D zcopy never does. -O is 128 for bandwidth and rate.

With mpi:
  am_lat and am_bw are the same as tag_lat and tag_bw. -O is 64 for bandwidth and rate, or fewer where that
  would be over 4 MiB. -D vector sends every second double as one MPI_Type_vector, and -D indexed sends many
  of a small type. With either, -s is the size of the data without the gaps.

With --rails:
  Name at most 16, all of one kind. The first rail of one host talks to the first of the other, and so on.
  TCP rails carry put_bw and am_bw, and RDMA rails only put_bw. -O and -W change nothing. In alltoall, each
  rank sends every other 16 messages (-n) of each of 8 B, 4 KiB and 1 MiB (--sizes).

Environment:
  WIREGAUGE_JOB_TOKEN   the default of --token
  WIREGAUGE_MPIRUN      the launcher's name in a prefix that has two MPIs, such as mpirun.mpich
  WIREGAUGE_PMIX        the path of the PMIx library, for a launcher that has its own
  WIREGAUGE_TRUST_UCT   if set, UCT tests run without first checking that the build's interface is as expected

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
