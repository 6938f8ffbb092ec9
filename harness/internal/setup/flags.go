package setup

import (
	"fmt"
	"go/version"
	"path"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// With each function at the start of a cache line, an edit elsewhere seldom changes its
// speed. With line tables, an explanation can name a line. A recipe asks for these only
// where the flags are sure to be taken, and to leave the project's own in place. A plain
// Makefile gives no such assurance.

var goDirective = lazy.Compile(`(?m)^go\s+(\S+)`)

// goAlignment gives the linker's flag, if every Go that can build the module has it.
func (p *project) goAlignment() string {
	if least := goDirective().FindStringSubmatch(p.read("go.mod")); least != nil && version.Compare("go"+least[1], "go1.25") >= 0 {
		return " -ldflags=-funcalign=64"
	}
	return ""
}

// flagsIn gives the settings that add the compiler's flags to some variables. CMake and
// Meson add their optimisation to CFLAGS. Autotools drops its own if that is set, so there
// the flags go into CPPFLAGS.
func flagsIn(variables ...string) (settings string) {
	for _, name := range variables {
		settings += fmt.Sprintf(`%s="$%[1]s -g1 -falign-functions=64" `, name)
	}
	return settings
}

// safeFlagsIn is flagsIn for a project that we do not know.
func (p *project) safeFlagsIn(variables ...string) string {
	// Such projects often hand these variables to nvcc, which refuses the flags.
	if slices.ContainsFunc(p.files, func(file string) bool { return path.Ext(file) == ".cu" }) {
		return ""
	}
	return flagsIn(variables...)
}
