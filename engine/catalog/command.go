package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Program is the name of the engine's executable.
const Program = "wiregauge-engine"

// TokenVariable is the environment variable that holds a job's token.
const TokenVariable = "WIREGAUGE_JOB_TOKEN"

// ForgeTokenVariable holds the token with which the harness comments on a pull
// request. No benchmark needs it, and the engine never sends it to a peer.
const ForgeTokenVariable = "WIREGAUGE_TOKEN"

// The values of the engine's --method. Figures from two methods cannot be compared.
const (
	// OneStretchMethod times a test in one stretch, as ucx_perftest does. The
	// engine uses it unless it is told otherwise.
	OneStretchMethod = 1
	// SlicedMethod times a test in several short slices, between which another
	// launch may take its turn.
	SlicedMethod = 2
)

// RevisedOneStretch is the method that a record gives for one stretch on a loop
// whose figures cannot be compared with stored ones of [OneStretchMethod]. Those
// are put_lat over shm, am_bw of 16 KiB or more over shm, a UCT ping-pong over
// posix or sysv, and the tcp transport of any driver.
const RevisedOneStretch = 3

// RevisedSlices is the method that a record gives for [SlicedMethod] wherever a
// stored figure of method 2 shows that Go's runtime kept interrupting its slices.
// That is everywhere but in a ping-pong of up to 1 KiB over the built-in tcp.
const RevisedSlices = 5

// MethodOf gives the method that one metric of a launch is stored under. A launch
// that gives [SlicedMethod] does so only for its median latency, which ignores
// interruptions. Its mean and its tail do not.
func MethodOf(launch int, metric string) int {
	if launch == SlicedMethod && metric != record.Latency {
		return RevisedSlices
	}
	return launch
}

// CountingMethod is the method that a record gives for [Counts]. It changes with
// any rule of what is counted.
const CountingMethod = 4

// Case is a test at one size.
type Case struct {
	Params
	Size record.Size // the engine's default where it is not known
	// Metric is the one that is gated, where that is not the test's own.
	Metric string
	// Counted asks for the [Counts]. It needs both ends on one host.
	Counted bool
}

// Command is one end of a launch of the engine. Its output is records.
type Command struct {
	Engine  string // the executable's path
	Cases   []Case // run in turn; where there are several, each is Shareable, with the same Ranks and Nodes
	Adapter Adapter
	Prefix  string // the build whose libraries are loaded; "" is the system's
	CPUs    []int  // this end's, or both ends' in a loopback; with none it is not pinned
	Probe   bool   // take the reference probe around each case
	Token   string // what the server asks of its client

	// OneStretch times the case without the pauses between slices, for a flow that
	// must keep its link busy beside others. It rules out Turns.
	OneStretch bool

	// Two loopbacks that are started together, with the same cases, CPUs and
	// Turns, measure in alternation. Exactly one of them has FirstTurn. The name
	// has at most 64 bytes, and no other pair on the host may be using it.
	Turns     string
	FirstTurn bool
}

// Loopback gives the arguments of an engine that starts every end itself. They
// are on this host, unless the cases have Nodes.
func (c Command) Loopback() []string {
	var flags []string
	if c.Cases[0].Nodes == 0 {
		flags = append(flags, "-l")
	}
	switch {
	case c.Turns == "":
	case c.FirstTurn:
		flags = append(flags, "--turns", c.Turns+":1")
	default:
		flags = append(flags, "--turns", c.Turns+":2")
	}
	return c.arguments(flags...)
}

// Server gives the arguments of the end that listens. The port is text, so that
// it may be a placeholder that is filled in where the server runs.
func (c Command) Server(port string) []string {
	if len(c.Cases) > 1 {
		// A server runs its client's cases, and reads only what comes before its own.
		return c.arguments(append(c.Cases[0].adapterFlags(c.Adapter), "-p", port)...)
	}
	return c.arguments("-p", port)
}

// Client gives the arguments of the end that measures. Only [AllToAll] has more
// than one server, and each of those may be HOST:PORT.
func (c Command) Client(port string, servers ...string) []string {
	return c.arguments(append([]string{"-p", port}, servers...)...)
}

// ProbeOnly gives the arguments that take one reading of the reference probe.
func (c Command) ProbeOnly() []string {
	return slices.Concat([]string{c.Engine, "--json", "--probe-only"}, c.pinning())
}

// Env gives what to add to the environment, as NAME=VALUE.
func (c Command) Env() []string {
	if c.Token == "" {
		return nil
	}
	return []string{TokenVariable + "=" + c.Token}
}

// arguments puts several cases last, since each takes the words up to the next.
func (c Command) arguments(end ...string) []string {
	argv := slices.Concat([]string{c.Engine, "--json"}, c.pinning(), c.Cases[0].jobFlags())
	if c.Prefix != "" {
		argv = append(argv, "--prefix", c.Prefix)
	}
	if c.Probe {
		argv = append(argv, "--probe")
	}
	if len(c.Cases) == 1 {
		return slices.Concat(argv, c.caseFlags(c.Cases[0]), end)
	}
	argv = append(argv, end...)
	for i, one := range c.Cases {
		argv = append(append(argv, "--case", strconv.Itoa(i)), c.caseFlags(one)...)
	}
	return argv
}

// Split sorts a launch's records by case, in the order of Cases. A case that
// the engine did not reach has none.
func (c Command) Split(records []record.Record) [][]record.Record {
	if len(c.Cases) == 1 {
		return [][]record.Record{records}
	}
	split := make([][]record.Record, len(c.Cases))
	for _, r := range records {
		name, row, _ := strings.Cut(r.Row, "/")
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(split) {
			r.Row = row
			split[i] = append(split[i], r)
		}
	}
	return split
}

// TakesTurns reports whether the case may be part of a command with Turns.
func (c Case) TakesTurns() bool { return c.Test != AllToAll && !c.Counted }

// Shareable reports whether the case may run in one process with others. A
// peak of memory is that of a whole process, so such a case needs its own. So
// does a count, which what earlier cases left in the heap could move.
func (c Case) Shareable() bool {
	return c.TakesTurns() && c.Metric != PeakMemory && !slices.ContainsFunc(c.Args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		if len(name) > 2 && name[0] == '-' && name[1] != '-' {
			name = name[:2] // a short flag, with its value attached
		}
		return slices.Contains(processFlags, name)
	})
}

// processFlags bear on the whole process, so one case among others cannot have
// them. The engine's tests hold this list to its flags.
var processFlags = strings.Fields(`
	-l --loopback -c --cpus -p --port -6 --ipv6 --listen --token --connect-timeout --timeout --prefix -b --batch
	--case --turns -K --mad --ranks --nodes --mpi-library --inject -f --final -v --csv --json -N --separators -X --extra -q --quiet
	--list --probe-only --completion --version -h --help`)

func (c Command) pinning() []string {
	if len(c.CPUs) == 0 {
		return nil
	}
	var list []string
	for _, cpu := range c.CPUs {
		list = append(list, strconv.Itoa(cpu))
	}
	return []string{"-c", strings.Join(list, ",")}
}

func (c Command) caseFlags(one Case) []string {
	flags := one.Flags()
	if one.Size.Known() {
		flags = append(flags, "-s", one.Size.Digits())
	}
	if one.Counted {
		flags = append(flags, "--count")
	} else if one.Test != AllToAll && !c.OneStretch {
		flags = append(flags, "--method", strconv.Itoa(SlicedMethod))
	}
	return append(flags, one.adapterFlags(c.Adapter)...)
}

func (c Case) adapterFlags(a Adapter) []string {
	c.Device = cmp.Or(a.Name, c.Device) // which bears on the choice of driver
	switch driver := c.DriverName(true); {
	case a.Name == "", driver == MPIDriver: // an MPI library is told by its own variables
		return nil
	case driver == "ucx":
		return []string{"-d", a.UCXName()}
	case driver == "verbs" && a.Port != 0:
		return []string{"-d", a.Name, "--ib-port", strconv.Itoa(a.Port)}
	}
	return []string{"-d", a.Name}
}
