package stored_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// flagLine matches the short and the long name of a flag in a command's help.
var flagLine = regexp.MustCompile(`(?m)^ +(?:(-\w)(?:, | |$))? *(--[a-z][a-z0-9-]*)?`)

// Users' jobs name these. To drop one on purpose, take it out of flags.txt and
// give the step of the upgrade in the changelog.
func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	f := newFolder(t)
	for line := range strings.Lines(read(t, fixture(secondRelease, "flags.txt"))) {
		command, flags, _ := strings.Cut(line, ":")
		argv := append(strings.Fields(command), "--help")
		argv[0] = testenv.Bin(t, argv[0])
		help := f.run(0, argv...)
		if !strings.Contains(help, command) {
			t.Errorf("%s has no help of its own", command)
		}
		var has []string
		for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
			has = append(has, match[1:]...)
		}
		for _, flag := range strings.Fields(flags) {
			if !slices.Contains(has, flag) {
				t.Errorf("%s has lost %s", command, flag)
			}
		}
	}
}
