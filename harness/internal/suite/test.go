package suite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

const maxName = 1024

func readTest(n node) (*Test, error) {
	// These name metrics, which extract: may define further down.
	var metrics, limits *node
	t := &Test{Where: n.where(), Timeout: defaultTimeout}
	err := n.fields(fields{
		"name":      into(&t.Name, node.name),
		"engine":    t.readEngine,
		"command":   into(&t.Command, node.arguments),
		"server":    into(&t.Server, node.arguments),
		"format":    into(&t.Format, oneOf("format", format.Names())),
		"env":       t.readEnv,
		"sizes":     t.readSizes,
		"device":    into(&t.Devices, listOf(node.text)),
		"hosts":     into(&t.Hosts, listOf(node.text)),
		"launcher":  into(&t.Launcher, node.arguments),
		"timeout":   into(&t.Timeout, node.duration),
		"optional":  into(&t.Optional, node.flag),
		"metric":    later(&metrics),
		"threshold": into(&t.Threshold, node.threshold),
		"limits":    later(&limits),
		"extract":   t.readExtract,
		"matrix":    func(node) error { return nil }, // eachCombination has read it
	})
	if err == nil && metrics != nil {
		t.Better = make(map[string]record.Better)
		t.Metrics, err = listOf(t.gatedMetric)(*metrics)
	}
	if err == nil && limits != nil {
		err = t.readLimits(*limits)
	}
	if err == nil {
		err = n.countBytes(t.launchBytes() * (max(1, len(t.Sizes))*max(1, len(t.Devices)) - 1))
	}
	if err != nil {
		return nil, err
	}
	if len(t.Devices) == 1 && strings.EqualFold(t.Devices[0], AllDevices) {
		t.Devices[0] = AllDevices
	}
	if conflict := t.conflict(); conflict != "" {
		return nil, n.errorf("%s", conflict)
	}
	return t, nil
}

// launchBytes is the size of the text that every launch of the test repeats.
func (t *Test) launchBytes() (bytes int) {
	for _, text := range t.templates() {
		bytes += len(text) + 1
	}
	return bytes + len(t.Name)
}

// conflict finds keys that do not go together.
func (t *Test) conflict() string {
	allToAll := t.Engine != nil && t.Engine.Test == catalog.AllToAll
	switch {
	case t.Name == "":
		return "a test needs a name:"
	case t.Engine != nil && t.Command != nil:
		return "a test has engine: or command:, not both"
	case t.Server != nil && t.Command == nil:
		return "server: needs a command: as its client"
	case t.Engine != nil && t.Format != "":
		return "format: is for a command:; remove it from this engine: test"
	case t.Engine != nil && t.Extract != nil:
		return "extract: is for a command:; remove it from this engine: test"
	case t.Extract != nil && t.Format != "":
		return "a test has extract: or format:, not both"
	case t.Format == format.Time && t.Command == nil:
		return "format: time needs a command: to time"
	case t.Engine != nil && t.Engine.Device != "" && t.Devices != nil:
		return "device: stands both inside engine: and beside it; keep one"
	case t.OverMPI() && t.Hosts != nil:
		return "MPI's own launcher places the ranks; remove hosts:, and in a Slurm allocation put nodes: inside engine:"
	case t.Spread() && !t.OverMPI():
		return "nodes: is for driver: mpi; other tests name their hosts:"
	case t.Spread() && t.Engine.Ranks%t.Engine.Nodes != 0:
		return "ranks: must be a multiple of nodes:, which share them equally"
	case t.Engine != nil && t.Engine.Ranks > 0 && !allToAll && !t.OverMPI():
		return "ranks: is for alltoall, and for driver: mpi; other tests have two ends"
	case t.counts() && (t.Hosts != nil || t.Spread()):
		return "counts need both ends on one host; remove hosts: or nodes:, or count in a test of its own"
	case t.Engine != nil && slices.Contains(t.Engine.Args, "--count"):
		return "remove --count from args:, and name a count in metric:, such as instructions"
	case t.Launcher != nil && t.Hosts == nil:
		return "launcher: needs hosts:"
	case t.Hosts != nil && len(t.Hosts) != 2 && (!allToAll || len(t.Hosts) < 2):
		return "hosts: takes two names, the server's and the client's; to check more, see 'wiregauge fabric run --help'"
	case allToAll && t.Engine.Ranks > 0 && t.Engine.Ranks < len(t.Hosts):
		return "ranks: is fewer than hosts:, and each host runs a rank"
	case t.Uses(Size) && t.Sizes == nil:
		return "{size} needs sizes:"
	case t.Uses(Device) && t.Devices == nil:
		return "{device} needs device:"
	}
	return ""
}

// IDs gives the ids of the test's cases, as far as the suite shows them: an
// output may add rows and sizes.
func (t *Test) IDs() []string {
	if len(t.Sizes) == 0 {
		return []string{t.Name}
	}
	ids := make([]string, len(t.Sizes))
	for i, size := range t.Sizes {
		ids[i] = record.CaseID(t.Name, "", size)
	}
	return ids
}

// name takes any text: the reports escape it.
func (n node) name() (string, error) {
	text, err := n.raw()
	if strings.ContainsRune(n.Value, 0) {
		text, err = n.fillMatrix()
	}
	if len(text) > maxName {
		return "", n.errorf("the name is longer than the limit of %d bytes; shorten it", maxName)
	}
	return strings.TrimSpace(text), err
}

func (t *Test) readSizes(n node) error {
	if t.Sizes != nil {
		return n.errorf("sizes: stands both inside engine: and beside it; keep one")
	}
	seen := make(map[record.Size]bool)
	lists, err := listOf(func(n node) ([]record.Size, error) {
		sizes, err := parsed(n, parseSizes)
		for _, size := range sizes {
			if seen[size] {
				return nil, n.errorf("sizes: has %v twice; keep one", size)
			}
			seen[size] = true
		}
		return sizes, err
	})(n)
	t.Sizes = slices.Concat(lists...)
	return err
}

// parseSizes reads one size, or a range such as 8:4MiB, in which each size is
// twice the one before.
func parseSizes(text string) ([]record.Size, error) {
	from, to, isRange := strings.Cut(text, ":")
	first, err := record.ParseSize(from)
	if err != nil || !isRange {
		return []record.Size{first}, err
	}
	last, err := record.ParseSize(to)
	if err != nil {
		return nil, err
	}
	if first.Int64() > last.Int64() {
		return nil, fmt.Errorf("the range %s runs backwards; write the smaller size first", text)
	}
	var sizes []record.Size
	for n := first.Int64(); n <= last.Int64(); n = max(1, 2*n) {
		sizes = append(sizes, record.Bytes(n))
	}
	return sizes, nil
}

var variableName = lazy.Compile(`^[^=\s\x00]+$`)

func (t *Test) readEnv(n node) error {
	entries, err := n.entries(0)
	for _, e := range entries {
		name, err := e.key.raw()
		if err != nil || !variableName().MatchString(name) {
			return cmp.Or(err, e.key.errorf("%q is not a variable's name; write env: {NAME: value}", name))
		}
		value, err := e.value.template()
		if err != nil {
			return err
		}
		t.Env = append(t.Env, name+"="+value)
	}
	slices.Sort(t.Env)
	return err
}

// later keeps a key's value, to be read once the keys that it depends on are known.
func later(to **node) func(node) error {
	return func(n node) error {
		*to = &n
		return nil
	}
}
