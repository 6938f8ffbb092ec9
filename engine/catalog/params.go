package catalog

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// Params describes a test, but for its size and where it runs. A zero field
// takes the engine's default.
//
// A baseline records a digest of this as JSON. The tags and the order of the
// fields must therefore stay, and a new field must be omitted when it is empty.
type Params struct {
	Test          string        `json:"test"`
	Transport     string        `json:"transport,omitempty"`
	Device        string        `json:"device,omitempty"` // the driver's name for it, such as memory
	Driver        string        `json:"driver,omitempty"`
	Layout        string        `json:"layout,omitempty"`
	Window        int           `json:"window,omitempty"`
	Outstanding   int           `json:"outstanding,omitempty"`
	Threads       int           `json:"threads,omitempty"`
	Bidirectional bool          `json:"bidirectional,omitempty"`
	Verify        bool          `json:"verify,omitempty"`
	Iterations    int           `json:"iterations,omitempty"`
	Duration      time.Duration `json:"duration,omitempty"`
	Rails         []string      `json:"rails,omitempty"`
	Policy        string        `json:"policy,omitempty"`
	Ranks         int           `json:"ranks,omitempty"`
	Args          []string      `json:"args,omitempty"`  // further flags, passed as they are
	Nodes         int           `json:"nodes,omitempty"` // of a Slurm allocation, for the ranks of MPI
}

// Kind gives the test that p names. One that the engine will refuse counts as a
// latency test, so that its failure can be reported under some metric.
func (p *Params) Kind() Kind {
	if kind, ok := Find(strings.ToLower(p.Test)); ok {
		return kind
	}
	return Kind{Name: p.Test, Metric: latency}
}

// builtin lists the transports that are the engine's own code. UCX has some of
// the same names, which naming a device selects.
var builtin = []string{"shm", "cma", "tcp"}

// DriverName gives the driver that runs the test. Driver decides if it is set.
// Otherwise a built-in transport with no device is that driver, and whatever
// ucx_perftest would take runs over UCX.
func (p *Params) DriverName(sameHost bool) string {
	switch {
	case p.Driver != "":
		return p.Driver
	case p.Kind().API == MPI:
		return MPIDriver
	case slices.Contains([]string{"verbs", "ucx", "ofi", "null", MPIDriver}, p.Transport),
		slices.Contains(builtin, p.Transport) && p.Device == "":
		return p.Transport
	case p.Kind().API == UCP || p.Transport != "" || p.Device != "":
		return "ucx"
	case sameHost:
		return "shm"
	}
	return "tcp"
}

// MPIDriver is the driver whose ends are the ranks of an MPI job.
const MPIDriver = "mpi"

// OverMPI reports whether the test runs as an MPI job, which the engine starts.
func (p *Params) OverMPI() bool { return p.DriverName(true) == MPIDriver }

// Builtin reports whether the test measures the engine's own code, and not a
// library that it loads.
func (p *Params) Builtin() bool {
	driver := p.DriverName(true)
	return driver == "null" || slices.Contains(builtin, driver)
}

// Flags gives the engine's flags for p, but for those of its [Params.jobFlags].
func (p *Params) Flags() []string {
	var flags []string
	add := func(flag, value string) {
		if value != "" && value != "0" && value != "0s" {
			flags = append(flags, flag, value)
		}
	}
	add("-t", p.Test)
	add("-x", p.Transport)
	if p.Device != "" { // a device may be called 0
		flags = append(flags, "-d", p.Device)
	}
	add("--driver", p.Driver)
	add("-D", p.Layout)
	add("-W", strconv.Itoa(p.Window))
	add("-O", strconv.Itoa(p.Outstanding))
	add("-T", strconv.Itoa(p.Threads))
	add("-n", strconv.Itoa(p.Iterations))
	add("--duration", p.Duration.String())
	add("--rails", strings.Join(p.Rails, ","))
	add("--policy", p.Policy)
	if p.Bidirectional {
		flags = append(flags, "--bidirectional")
	}
	if p.Verify {
		flags = append(flags, "--verify")
	}
	return append(flags, p.Args...)
}

// jobFlags gives the flags that hold for all the cases of a process.
func (p *Params) jobFlags() (flags []string) {
	if p.Ranks > 0 {
		flags = append(flags, "--ranks", strconv.Itoa(p.Ranks))
	}
	if p.Nodes > 0 {
		flags = append(flags, "--nodes", strconv.Itoa(p.Nodes))
	}
	return flags
}

// Adapter is the network adapter that a launch must use.
type Adapter struct {
	Name string // without a port; "" leaves the choice to the driver
	RDMA bool
	Port int // of an RDMA device; 0 where it is not known
}

// UCXName gives the adapter as UCX names it, which for an RDMA device is with
// its port.
func (a Adapter) UCXName() string {
	if !a.RDMA || a.Port == 0 {
		return a.Name
	}
	return a.Name + ":" + strconv.Itoa(a.Port)
}
