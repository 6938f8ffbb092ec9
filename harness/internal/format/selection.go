package format

import (
	"path"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// A Selection narrows a known tool's launch to some of the cases that it has printed.
// Those are among the ones that the user's own flags chose, so it may replace such flags.
// Nothing proves that a command obeys, so each output must go through Find.
type Selection struct {
	cases []record.Record
	tool  *selector
}

// A selector knows the flags of one tool.
type selector struct {
	// prints reports whether a record may be the tool's.
	prints func(test string) bool
	// narrow gives the new command, or nil if it cannot. With messages above zero, the timed
	// loop is to send about so many. It may change the command that it is given.
	narrow func(c command, cases []record.Record, messages int) command
	// env, if set, gives a variable that selects the cases.
	env func(cases []record.Record) string
	// independent says that a case is mostly measured in the same way without the others.
	independent bool
}

var selectors = []selector{
	{prints: is("gobench"), narrow: narrowGo, independent: true},
	{prints: is("googlebench"), narrow: narrowGoogle, env: googleVariable, independent: true},
	{prints: is("imb"), narrow: sweep(`^IMB-(?:MPI1|NBC)$`, narrowIMB)},
	{prints: holds("osu"), narrow: sweep(`^osu_\w+$`, narrowOSU)},
	{prints: holds("_perf", "nccl"), narrow: sweep(`^[a-z_]+_perf(?:_mpi)?$`, narrowNCCL)},
	{prints: holds("ib_", "perftest"), narrow: sweep(`^ib_(?:write|read|send)_(?:bw|lat)$`, narrowPerftest)},
}

func is(name string) func(string) bool { return func(test string) bool { return test == name } }

func holds(parts ...string) func(string) bool {
	return func(test string) bool { return containsAny(test, parts) }
}

// Select takes a record of each wanted case, and the commands that printed them. The
// server's may be nil. It gives nil if the launch cannot be narrowed.
func Select(cases []record.Record, client, server []string) *Selection {
	if len(cases) == 0 || slices.ContainsFunc(cases, func(r record.Record) bool { return r.Test != cases[0].Test }) {
		return nil
	}
	for i := range selectors {
		s := &Selection{cases, &selectors[i]}
		// The two ends of a sweep must agree on its sizes. What any other server expects is not known.
		serves := server == nil || !s.tool.independent && s.narrow(server, 0) != nil
		if s.tool.prints(cases[0].Test) && s.narrow(client, 0) != nil && serves {
			return s
		}
	}
	return nil
}

func (s *Selection) narrow(argv []string, messages int) []string {
	return s.tool.narrow(slices.Clone(argv), s.cases, messages)
}

// Command narrows the client's or the server's command. With messages above zero, a tool
// that counts its repetitions sends about so many.
func (s *Selection) Command(argv []string, messages int) []string {
	if narrowed := s.narrow(argv, messages); narrowed != nil {
		return narrowed
	}
	return argv
}

// Env gives what to add to the client's environment.
func (s *Selection) Env() []string {
	if s.tool.env == nil {
		return nil
	}
	return []string{s.tool.env(s.cases)}
}

// KeepsFigures reports whether the tool measures a case alone as it does among the others.
// A sweep does not: its buffers may follow the largest size, and earlier sizes warm up its connection.
func (s *Selection) KeepsFigures() bool { return s.tool.independent }

// Find gives a narrowed launch's records under the names that they have in the whole
// one, and reports whether it measured every case.
func (s *Selection) Find(output []record.Record) (records []record.Record, complete bool) {
	records, complete = slices.Clone(output), true
	for _, wanted := range s.cases {
		found := false
		for i, r := range records {
			if printedAs(r) == printedAs(wanted) {
				records[i].Row, records[i].Variant = wanted.Row, wanted.Variant
				found = found || r.Status == record.Measured
			}
		}
		complete = complete && found
	}
	if first := s.cases[0]; first.Test == "imb" && first.Size == record.Bytes(0) {
		// This is the one message that narrowIMB cannot leave out.
		records = slices.DeleteFunc(records, func(r record.Record) bool { return r.Size == record.Bytes(1) })
	}
	return records, complete
}

// printed is what tells a case from the others, whichever of them its output has.
type printed struct {
	test, row, variant string
	size               record.Size
}

func printedAs(r record.Record) printed {
	p := printed{test: r.Test, size: r.Size}
	switch r.Test {
	case "gobench":
		// Whether a name's last number is GOMAXPROCS is guessed from the other names.
		settings := slices.DeleteFunc(strings.Split(r.Variant, ","), func(item string) bool { return strings.HasPrefix(item, "procs=") })
		p.row, p.variant = goPrintedName(r), strings.Join(settings, ",")
	case "googlebench", "imb":
		p.row, p.variant = r.Row, r.Variant
	default:
		// The row is a data type, which is named only where an output has several.
		p.variant = variant(r.Variant).value("type") + " " + variant(r.Variant).value("op") + " " + variant(r.Variant).value("root")
	}
	return p
}

// value gives one setting, or "".
func (v variant) value(name string) string {
	_, rest, _ := strings.Cut(","+string(v), ","+name+"=")
	value, _, _ := strings.Cut(rest, ",")
	return value
}

var interpreter = lazy.Compile(`^(?:(?:ba|da|z|k|c|tc|fi|s|r)?sh|python[\d.]*|perl|make|.*\.(?:sh|bash|py|pl))$`)

// scripted reports whether the words may go to a shell or a script, which could do
// anything with new ones.
func (c command) scripted() bool {
	return slices.ContainsFunc(c, func(word string) bool { return interpreter().MatchString(path.Base(word)) })
}

// without removes each flag that has one of the names, with its value: "-s 8", "-s8",
// "--size 8" or "--size=8".
func (c command) without(names ...string) (rest command) {
	for i := 0; i < len(c); i++ {
		joined := func(name string) bool {
			return strings.HasPrefix(c[i], name+"=") || len(name) == 2 && strings.HasPrefix(c[i], name)
		}
		if slices.Contains(names, c[i]) {
			i++
		} else if !slices.ContainsFunc(names, joined) {
			rest = append(rest, c[i])
		}
	}
	return rest
}

// has reports whether any of the flags is given.
func (c command) has(names ...string) bool { return len(c.without(names...)) < len(c) }
