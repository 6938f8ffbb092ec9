package suite

import (
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
)

// defaultDuration is the timed part of an engine launch. Many short launches
// make a sharper verdict than a few long ones.
const defaultDuration = 4 * time.Millisecond

// The words that the engine takes, so that a misspelt one is refused at its line and
// not at its launch. A test holds them to the engine's own.
var (
	drivers  = []string{"shm", "cma", "tcp", "ucx", "ofi", "verbs", catalog.MPIDriver, "null"}
	policies = []string{"round-robin", "random"}
	layouts  = []string{
		"short", "shortiov", "bcopy", "zcopy", "contig", "iov", "vector", "indexed",
		"contig,contig", "contig,iov", "iov,contig", "iov,iov", // UCP's, to send and to receive
	}
)

// readEngine reads an engine: block. Sizes may stand in it, or beside it.
func (t *Test) readEngine(n node) error {
	e := new(catalog.Params)
	t.Engine = e
	err := n.fields(fields{
		"test":          into(&e.Test, node.engineTest),
		"transport":     into(&e.Transport, node.word),
		"device":        into(&e.Device, node.text),
		"driver":        into(&e.Driver, oneOf("driver", drivers)),
		"layout":        into(&e.Layout, oneOf("layout", layouts)),
		"window":        into(&e.Window, node.count),
		"outstanding":   into(&e.Outstanding, node.count),
		"threads":       into(&e.Threads, node.count),
		"bidirectional": into(&e.Bidirectional, node.flag),
		"verify":        into(&e.Verify, node.flag),
		"iterations":    into(&e.Iterations, node.count),
		"duration":      into(&e.Duration, node.duration),
		"rails":         into(&e.Rails, listOf(node.text)),
		"policy":        into(&e.Policy, oneOf("policy", policies)),
		"ranks":         into(&e.Ranks, node.count),
		"nodes":         into(&e.Nodes, node.count),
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
	case e.Iterations == 0 && e.Duration == 0 && e.Test != catalog.AllToAll:
		e.Duration = defaultDuration
	}
	return nil
}

func (n node) engineTest() (string, error) {
	name, err := n.word()
	if _, known := catalog.Find(name); err == nil && !known {
		err = n.errorf("the engine has no test %q; did you mean %q? 'wiregauge-engine --list' shows them all", name, catalog.Nearest(name))
	}
	return name, err
}

// OverMPI reports whether the engine runs the test as an MPI job.
func (t *Test) OverMPI() bool { return t.Engine != nil && t.Engine.OverMPI() }

// Spread reports whether that job runs on the nodes of a Slurm allocation.
func (t *Test) Spread() bool { return t.Engine != nil && t.Engine.Nodes > 0 }

// MaySkip reports whether a row of the test need not be measured. An all-to-all test
// with no second rail cannot have its rows about balancing.
func (t *Test) MaySkip(row string) bool {
	oneRail := t.Engine != nil && t.Engine.Test == catalog.AllToAll && len(t.Engine.Rails) < 2
	return t.Optional || oneRail && row != "" && row != "data"
}
