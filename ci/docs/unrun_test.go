package docs_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

var (
	ourScript = regexp.MustCompile(`^(?:\./|\$WIREGAUGE_SRC/)?((?:scripts|ci)/.*\.sh|\.ci/run)$`)
	bareWord  = regexp.MustCompile(`^[a-z][a-z-]*$`)
	flagName  = regexp.MustCompile(`^(--[a-z][a-z0-9-]*|-[A-Za-z])`)
	separator = regexp.MustCompile(`^(\|\|?|&&?|;|#.*)$`)
)

// commands splits a block into the words of each command.
func (b block) commands() (commands [][]string) {
	prompted := strings.HasPrefix(b.text, "$ ") || strings.Contains(b.text, "\n$ ")
	for line := range strings.Lines(strings.ReplaceAll(b.text, "\\\n", " ")) {
		line, typed := strings.CutPrefix(line, "$ ")
		line, _, _ = strings.Cut(line, " # ")
		words, err := shellquote.Split(line)
		if err != nil || prompted && !typed {
			continue
		}
		for len(words) > 0 && !strings.HasPrefix(words[0], "#") {
			end := slices.IndexFunc(words, separator.MatchString)
			if end < 0 {
				end = len(words)
			}
			commands, words = append(commands, words[:end]), words[min(end+1, len(words)):]
		}
	}
	return commands
}

// unknown gives what a command names of this project and the project lacks.
// It starts nothing but --help and make --dry-run.
func unknown(t *testing.T, words []string) (missing []string) {
	t.Helper()
	for i, word := range words {
		if match := ourScript.FindStringSubmatch(word); match != nil {
			if _, err := exec.LookPath(filepath.Join(testenv.Root(), match[1])); err != nil {
				missing = append(missing, word)
			}
		}
		switch program := filepath.Base(word); {
		case word == "make":
			return append(missing, unknownTargets(t, words[i+1:])...)
		case program == "wiregauge-engine", program == "wiregauge" && (i == 0 || words[i-1] == "sudo"):
			return append(missing, unknownArguments(t, program, words[i+1:])...)
		}
	}
	return missing
}

func unknownTargets(t *testing.T, arguments []string) (missing []string) {
	t.Helper()
	for i, target := range arguments {
		if !bareWord.MatchString(target) || i > 0 && arguments[i-1] == "-C" {
			continue
		}
		if testenv.Run(t, testenv.Root(), nil, "make", "--dry-run", target).Code != 0 {
			missing = append(missing, "make "+target)
		}
	}
	return missing
}

func unknownArguments(t *testing.T, program string, arguments []string) (missing []string) {
	t.Helper()
	help := func(path []string) string {
		return testenv.Run(t, t.TempDir(), nil, slices.Concat([]string{testenv.Bin(t, program)}, path, []string{"--help"})...).Stdout
	}
	text, depth := help(nil), 0
	for ; strings.Contains(text, "Available Commands:") && depth < len(arguments) && bareWord.MatchString(arguments[depth]); depth++ {
		if !strings.Contains(text, "\n  "+arguments[depth]+" ") {
			return []string{program + " " + strings.Join(arguments[:depth+1], " ")}
		}
		text = help(arguments[:depth+1])
	}
	for _, argument := range arguments {
		if argument == "--" { // the rest is another program's
			break
		}
		if flag := flagName.FindString(argument); flag != "" && !regexp.MustCompile(`\s`+flag+`[\s,=\[]`).MatchString(text) {
			missing = append(missing, program+" "+flag)
		}
	}
	return missing
}

// faults checks the blocks that are not run.
func (p page) faults(t *testing.T) (faults []string) {
	t.Helper()
	for _, b := range p.blocks {
		switch {
		case b.runs() || b.directives["file"] != "":
		case b.language == "sh" || b.language == "console":
			for _, words := range b.commands() {
				for _, name := range unknown(t, words) {
					faults = append(faults, fmt.Sprintf("%s:%d: there is no %s", p.name, b.line, name))
				}
			}
		case slices.Contains([]string{"", "bash", "shell"}, b.language):
			faults = append(faults, fmt.Sprintf("%s:%d: fence it as sh to have it run, or as console or text", p.name, b.line))
		}
	}
	return faults
}

func TestCommandsThatAreNotRun(t *testing.T) {
	for _, p := range manual(t) {
		for _, fault := range p.faults(t) {
			t.Error(fault)
		}
	}
}

func TestUnknownNamesAreFound(t *testing.T) {
	got := sample(t, `<!-- not run: a sample -->
'''sh
scripts/test_jenkins.sh && scripts/gone.sh
make test gone PREFIX=/opt   # make believe
'''
'''console
$ wiregauge topo --json \
    --gone | sort --reverse
wiregauge prints --this
$ wiregauge gone
$ mpirun --oversubscribe wiregauge-engine -t put_lat --gone=1
'''
'''bash
true
'''`).faults(t)
	want := []string{
		"sample.md:3: there is no scripts/gone.sh", "sample.md:3: there is no make gone",
		"sample.md:7: there is no wiregauge --gone", "sample.md:7: there is no wiregauge gone", "sample.md:7: there is no wiregauge-engine --gone",
		"sample.md:14: fence it as sh to have it run, or as console or text",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
