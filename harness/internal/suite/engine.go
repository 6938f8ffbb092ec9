package suite

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// defaultDuration is the timed part of an engine launch. Many short launches
// make a sharper verdict than a few long ones.
const defaultDuration = 4 * time.Millisecond

// Engine is a test that wiregauge-engine runs. The tags fix Test.Digest.
type Engine struct {
	Test          string        `json:"test"`
	Transport     string        `json:"transport,omitempty"`
	Device        string        `json:"device,omitempty"` // UCX's name for it, such as memory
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
	Args          []string      `json:"args,omitempty"`
}

// AllToAll is the engine's test of data and load balancing, which times nothing.
const AllToAll = "alltoall"

// Flags gives the engine's flags for the test, but for its size and its ends.
func (e *Engine) Flags() []string {
	var flags []string
	add := func(flag, value string) {
		if value != "" && value != "0" && value != "0s" {
			flags = append(flags, flag, value)
		}
	}
	add("-t", e.Test)
	add("-x", e.Transport)
	if e.Device != "" {
		flags = append(flags, "-d", e.Device)
	}
	add("--driver", e.Driver)
	add("-D", e.Layout)
	add("-W", strconv.Itoa(e.Window))
	add("-O", strconv.Itoa(e.Outstanding))
	add("-T", strconv.Itoa(e.Threads))
	add("-n", strconv.Itoa(e.Iterations))
	add("--duration", e.Duration.String())
	add("--rails", strings.Join(e.Rails, ","))
	add("--policy", e.Policy)
	add("--ranks", strconv.Itoa(e.Ranks))
	if e.Bidirectional {
		flags = append(flags, "--bidirectional")
	}
	if e.Verify {
		flags = append(flags, "--verify")
	}
	return append(flags, e.Args...)
}

// Builtin reports whether the test measures the engine's own code, and not a
// library that it loads.
func (e *Engine) Builtin() bool {
	if e.Driver != "" {
		return e.Driver != "ucx" && e.Driver != "verbs"
	}
	family, _, _ := strings.Cut(e.Test, "_")
	return e.Device == "" && !slices.Contains([]string{"ucp", "tag", "stream"}, family) &&
		slices.Contains([]string{"", "shm", "cma", "tcp"}, e.Transport)
}

// readEngine reads an engine: block. Sizes may stand in it, or beside it.
func (t *Test) readEngine(n node) error {
	e := new(Engine)
	t.Engine = e
	err := n.fields(fields{
		"test":          into(&e.Test, node.word),
		"transport":     into(&e.Transport, node.word),
		"device":        into(&e.Device, node.text),
		"driver":        into(&e.Driver, node.word),
		"layout":        into(&e.Layout, node.word),
		"window":        into(&e.Window, node.count),
		"outstanding":   into(&e.Outstanding, node.count),
		"threads":       into(&e.Threads, node.count),
		"bidirectional": into(&e.Bidirectional, node.flag),
		"verify":        into(&e.Verify, node.flag),
		"iterations":    into(&e.Iterations, node.count),
		"duration":      into(&e.Duration, node.duration),
		"rails":         into(&e.Rails, listOf(node.text)),
		"policy":        into(&e.Policy, node.word),
		"ranks":         into(&e.Ranks, node.count),
		"args":          into(&e.Args, node.arguments),
		"sizes":         t.readSizes,
	})
	switch {
	case err != nil:
		return err
	case e.Test == "":
		return n.errorf("engine: needs test:, such as put_lat; 'wiregauge-engine --list' shows them")
	case e.Iterations > 0 && e.Duration > 0:
		return n.errorf("engine: has both iterations: and duration:; keep one")
	case e.Iterations == 0 && e.Duration == 0 && e.Test != AllToAll:
		e.Duration = defaultDuration
	}
	return nil
}
