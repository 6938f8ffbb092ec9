package chart

import (
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// scope matches the outermost namespace, class or import path of a function's name.
var scope = lazy.Compile(`^(\w+::|\(anonymous namespace\)::|([\w.-]+/)+)`)

// shortestEnd is the room below which the end of a name tells nothing. The tooltip has it all.
const shortestEnd = 8

// functionLabel fits a function's name, and its figures if they can stay, into so many
// letters. Neighbours share the start of their names, as in zmq::pipe_t::read or
// uct_mm_iface_progress, so it is the start that goes.
func functionLabel(name, figures string, room int) string {
	fits := func(text string) bool { return len([]rune(text)) <= room }
	if whole := name + "  " + figures; fits(whole) {
		return whole
	}
	for !fits(name) && scope().MatchString(name) {
		name = scope().ReplaceAllString(name, "")
	}
	if fits(name) {
		return name
	}
	if room < shortestEnd {
		return ""
	}
	letters := []rune(name)
	end := string(letters[len(letters)-room+1:])
	// The remains of a word would read as another word.
	if _, words, cut := strings.Cut(end, "_"); cut && 2*len(words) >= len(end) {
		end = words
	}
	return "…" + end
}
