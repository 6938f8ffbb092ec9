package release_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w)(?:, | |$))? *(--[a-z][a-z0-9-]*)?`)
	commandList = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
)

func flagsIn(help string) (flags []string) {
	for _, m := range flagLine.FindAllStringSubmatch(help, -1) {
		flags = append(flags, m[1:]...)
	}
	return slices.DeleteFunc(flags, func(flag string) bool { return flag == "" })
}

func TestEveryCommandAndFlagRemains(t *testing.T) {
	f, checked := newFolder(t, nil), 0
	var compare func(old, today string, command ...string)
	compare = func(old, today string, command ...string) {
		was := f.must(slices.Concat([]string{old}, command, []string{"--help"})...)
		is := f.must(slices.Concat([]string{today}, command, []string{"--help"})...)
		for _, flag := range flagsIn(was) {
			if checked++; !slices.Contains(flagsIn(is), flag) {
				t.Errorf("%s %s has lost %s", today, command, flag)
			}
		}
		if list := commandList.FindStringSubmatch(was); list != nil {
			for line := range strings.Lines(list[1]) {
				name := strings.Fields(line)[0]
				if !strings.Contains(is, "\n  "+name+" ") {
					t.Errorf("%s has lost the command %s", command, name)
				}
				compare(old, today, append(slices.Clone(command), name)...)
			}
		}
	}
	compare(programs(t, "wiregauge"))
	compare(programs(t, "wiregauge-engine"))
	if checked < 200 {
		t.Errorf("found only %d flags in the release's help", checked)
	}
}
