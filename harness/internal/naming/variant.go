package naming

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// A setting is one item of a variant. A variant of a user's own may be any text,
// which is then a value with no name.
type setting struct{ name, value string }

func (s setting) String() string { return strings.TrimPrefix(s.name+"="+s.value, "=") }

func parseVariant(variant string) (settings []setting) {
	for item := range strings.SplitSeq(variant, ",") {
		if name, value, ok := strings.Cut(item, "="); ok {
			settings = append(settings, setting{name, value})
		} else if item != "" {
			settings = append(settings, setting{"", item})
		}
	}
	return settings
}

// places are the settings that say where a run was. Runs in several places share
// a baseline until each has its own.
var places = []string{"hosts", "server", "client", "peer"}

// circumstances are the places, and the settings that may change though nobody
// asked. They tell runs in one log apart, but a change of one costs no case its
// baseline: a smaller MTU is a cause of a regression.
var circumstances = append([]string{"procs", "mtu", "block", "program", "depth", "inline", "gpus"}, places...)

// usual gives the values that settings have when nobody asks for others.
var usual = map[string]string{
	"buffers": "H-H", "memory": "host", "connection": "RC", "qps": "1", "streams": "1", "pairs": "1",
}

// unstated lists the settings that a header leaves out when they are usual.
var unstated = []string{"buffers", "memory", ""}

// An experiment is what a row of figures is about, whatever else is in its log.
type experiment struct{ test, row, variant string }

func (e experiment) String() string {
	return strings.TrimSpace(path.Join(e.test, e.row) + " [" + e.variant + "]")
}

// parseExperiment reads what String wrote. It leaves the row in the test.
func parseExperiment(text string) experiment {
	i := strings.LastIndex(text, " [")
	if i < 0 {
		return experiment{test: text}
	}
	return experiment{test: text[:i], variant: strings.TrimSuffix(text[i+2:], "]")}
}

func (e experiment) settings() map[string]string {
	settings := map[string]string{}
	for _, s := range parseVariant(e.variant) {
		settings[s.name] += s.value
	}
	return settings
}

// sameAs reports whether nothing says that two experiments differ.
func (e experiment) sameAs(other experiment) bool {
	a, b := e.settings(), other.settings()
	for _, name := range slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))) {
		x, y := a[name], b[name]
		if slices.Contains(unstated, name) {
			x, y = strings.TrimPrefix(x, usual[name])+".", strings.TrimPrefix(y, usual[name])+"."
		}
		if x != y && x != "" && y != "" && !slices.Contains(circumstances, name) {
			return false
		}
	}
	return path.Join(e.test, e.row) == path.Join(other.test, other.row) || e.mayBe(other.test) || other.mayBe(e.test)
}

// mayBe reports whether a run that did not print its test's name may have been
// that test, as those of older nccl-tests do not.
func (e experiment) mayBe(test string) bool {
	s := e.settings()
	echoed := s["collective"] + s["test"]
	return e.row == "" && e.test == Family(test) && (echoed == "" || echoed == strings.TrimSuffix(test, "_perf"))
}

// unusual counts the settings that someone must have asked for.
func (e experiment) unusual() (n int) {
	for name, value := range e.settings() {
		if want, ok := usual[name]; ok && want != value {
			n++
		}
	}
	return n
}

// typeRow gives the row that OSU's and NCCL's data type makes, as in float/sum.
func (e experiment) typeRow() string {
	s := e.settings()
	if s["root"] != "" {
		return path.Join(s["type"], s["op"], "root"+s["root"])
	}
	return path.Join(s["type"], s["op"])
}

// varying lists the names of the settings in which some experiments differ.
func varying(experiments []experiment) map[string]bool {
	names := map[string]bool{}
	if len(experiments) < 2 {
		return names
	}
	first := experiments[0].settings()
	for _, e := range experiments[1:] {
		settings := e.settings()
		for _, side := range []map[string]string{first, settings} {
			for name := range side {
				if first[name] != settings[name] {
					names[name] = true
				}
			}
		}
	}
	return names
}
