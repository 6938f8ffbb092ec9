package measure

import (
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
)

// What ran earlier in a process can change a figure: a benchmark that grows a std::vector
// is far faster after one that has freed a large block. A rare stall may also need the
// whole launch. So narrowed launches never take the place of all the whole ones.

// narrowing is how a target differs from the one that it was made from.
type narrowing struct {
	*format.Selection
	whole    *Target
	messages int  // if set, about how many the timed loop sends
	failed   bool // so Inspect launches the whole target
}

// Narrowed gives a target whose launches have only some cases, given by a record of each
// from this target's output. It is nil unless the test's command runs a tool that we know.
func (t *Target) Narrowed(cases []record.Record) *Target {
	if t.Test.Command == nil || t.Test.Extract != nil || t.Test.Format == format.Time {
		return nil
	}
	selection := format.Select(cases, t.Test.Command, t.Test.Server)
	if selection == nil {
		return nil
	}
	narrowed := *t
	narrowed.narrow = &narrowing{Selection: selection, whole: t}
	return &narrowed
}

// Selection gives what the target is narrowed to, or nil.
func (t *Target) Selection() *format.Selection {
	if t.narrow == nil {
		return nil
	}
	return t.narrow.Selection
}

// apply narrows the ends of a launch. A nil narrowing leaves it whole.
func (n *narrowing) apply(spec Spec) Spec {
	if n == nil {
		return spec
	}
	for _, e := range endsOf(&spec) {
		e.Job.Argv = n.Command(e.Job.Argv, n.messages)
	}
	spec.Client.Job.Env = append(spec.Client.Job.Env, n.Env()...)
	return spec
}
