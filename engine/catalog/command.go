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
const TokenVariable = "WIREGAUGE_TOKEN"

// The methods of measuring. Figures from two methods cannot be compared.
const (
	// FirstMethod sets a test up once, and times it in one stretch, as
	// ucx_perftest does. The engine uses it unless it is told otherwise.
	FirstMethod = 1
	// LatestMethod is the one that new baselines and paired runs use.
	LatestMethod = 1
)

// Case is a test at one size.
type Case struct {
	Params
	Size record.Size // the engine's default where it is not known
	// Method is how it is measured. A case that is compared with a baseline
	// takes that baseline's method, and any other [LatestMethod].
	Method int
}

// Command is one end of a launch of the engine. Its output is records.
type Command struct {
	Engine  string // the executable's path
	Cases   []Case // run in turn; where there are several, each is Shareable
	Adapter Adapter
	Prefix  string // the build whose libraries are loaded; "" is the system's
	CPUs    []int  // this end's, or both ends' in a loopback; with none it is not pinned
	Probe   bool   // take the reference probe around each case
	Token   string // what the server asks of its client
}

// Loopback gives the arguments that run both ends on one host.
func (c Command) Loopback() []string { return append(c.common(), "-l") }

// Server gives the arguments of the end that listens. The port is text, so that
// it may be a placeholder that is filled in where the server runs.
func (c Command) Server(port string) []string { return append(c.common(), "-p", port) }

// Client gives the arguments of the end that measures. Only [AllToAll] has more
// than one server, and each of those may be HOST:PORT.
func (c Command) Client(port string, servers ...string) []string {
	return append(c.Server(port), servers...)
}

// ProbeOnly gives the arguments that take one reading of the reference probe.
func (c Command) ProbeOnly() []string {
	return slices.Concat([]string{c.Engine, "--json", "--probe-only"}, c.pinning())
}

// Env gives what to add to the environment, as NAME=VALUE. Put the user's own
// settings after it, so that they win.
func (c Command) Env() []string {
	var env []string
	if c.Token != "" {
		env = append(env, TokenVariable+"="+c.Token)
	}
	if c.Adapter.Name != "" && slices.ContainsFunc(c.Cases, Case.choosesTransport) {
		// Between two processes of one host, UCP prefers shared memory to any adapter.
		env = append(env, "UCX_SHM_DEVICES=")
	}
	return env
}

func (c Command) common() []string {
	argv := slices.Concat([]string{c.Engine, "--json"}, c.pinning())
	if c.Prefix != "" {
		argv = append(argv, "--prefix", c.Prefix)
	}
	if c.Probe {
		argv = append(argv, "--probe")
	}
	if len(c.Cases) == 1 {
		return append(argv, c.Cases[0].flags(c.Adapter)...)
	}
	for i, one := range c.Cases {
		argv = append(append(argv, "--case", strconv.Itoa(i)), one.flags(c.Adapter)...)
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

// Shareable reports whether the case may run in one process with others. Further
// flags may bear on the whole process, and the first method's figures are those
// of a fresh one.
func (c Case) Shareable() bool {
	return c.Method > FirstMethod && c.Test != AllToAll && len(c.Args) == 0
}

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

// choosesTransport reports whether the case leaves it to UCP how to reach the peer.
func (c Case) choosesTransport() bool {
	return c.Kind().API == UCP && c.Transport == "" && c.DriverName(true) == "ucx"
}

func (c Case) flags(a Adapter) []string {
	flags := c.Flags()
	if c.Size.Known() {
		flags = append(flags, "-s", c.Size.Digits())
	}
	if c.Method > FirstMethod {
		flags = append(flags, "--method", strconv.Itoa(c.Method))
	}
	c.Device = cmp.Or(a.Name, c.Device) // which bears on the choice of driver
	switch driver := c.DriverName(true); {
	case a.Name == "":
	case driver == "ucx":
		flags = append(flags, "-d", a.UCXName())
	case driver == "verbs" && a.Port != 0:
		flags = append(flags, "-d", a.Name, "--ib-port", strconv.Itoa(a.Port))
	default:
		flags = append(flags, "-d", a.Name)
	}
	return flags
}
