package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// Edits says which lines and functions a change edited.
type Edits struct {
	lines     map[string]map[int]bool // by the path in the repository
	functions map[string]bool
}

// Edits compares two commits. An empty to stands for the working tree.
func (r *Repo) Edits(ctx context.Context, from, to string) (Edits, error) {
	args := []string{"-c", "core.quotePath=false", "diff", "--unified=0", "--no-prefix", "--no-color", "--no-ext-diff", "--no-textconv", "--end-of-options", from}
	if to != "" {
		args = append(args, to)
	}
	diff, err := r.git(ctx, append(args, "--")...)
	return readEdits(diff), err
}

var (
	hunkHeader = lazy.Compile(`^@@ -\S+ \+(\d+)(?:,(\d+))? @@ ?(.*)`)
	// definition matches the first line of a function in C and its relatives.
	definition = lazy.Compile(`^(?:[A-Za-z_][^(=;]*?)?\b([A-Za-z_][\w:]*)\s*\([^;]*$`)
)

func readEdits(diff string) Edits {
	e := Edits{make(map[string]map[int]bool), make(map[string]bool)}
	var lines map[int]bool
	var function string // the one that the hunk has reached
	enter := func(text string) {
		if match := definition().FindStringSubmatch(text); match != nil {
			function = match[1]
		}
	}
	for line := range strings.SplitSeq(diff, "\n") {
		line = strings.TrimRight(line, "\t\r")
		hunk := hunkHeader().FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "diff --git "):
			lines = nil
		case lines == nil:
			if path, ok := strings.CutPrefix(line, "+++ "); ok {
				lines = make(map[int]bool)
				e.lines[path] = lines
			}
		case hunk != nil:
			first, _ := strconv.Atoi(hunk[1])
			count := 1
			if hunk[2] != "" {
				count, _ = strconv.Atoi(hunk[2])
			}
			// Lines that were only removed mark those on either side of them.
			if count == 0 {
				count = 2
			}
			for n := range count {
				lines[first+n] = true
			}
			function = ""
			enter(hunk[3])
		case len(line) > 1 && (line[1] == ' ' || line[1] == '\t'):
			e.functions[function] = line[0] != '\\' || e.functions[function]
		case len(line) > 1:
			if enter(line[1:]); line[1] == '}' {
				function = ""
			}
		}
	}
	delete(e.functions, "")
	return e
}

// HasLine reports whether a line was edited. The file may be named as a
// compiler saw it, in any copy of the repository.
func (e Edits) HasLine(file string, line int) bool {
	for rest, more := filepath.ToSlash(file), true; more; _, rest, more = strings.Cut(rest, "/") {
		if e.lines[rest][line] {
			return true
		}
	}
	return false
}

// HasFunction reports whether a function's body was edited, going by git's own
// guess at where functions start. It serves for a build without line numbers.
func (e Edits) HasFunction(name string) bool { return e.functions[name] }

// State stands for the working tree's tracked files as they are now.
func (r *Repo) State(ctx context.Context) (string, error) {
	head, err := r.git(ctx, "rev-parse", "HEAD")
	if err != nil {
		return "", err
	}
	diff, err := r.git(ctx, "diff-index", "--patch", "--full-index", "--no-ext-diff", "--no-textconv", "HEAD", "--")
	return fmt.Sprintf("%s %x", head, sha256.Sum256([]byte(diff))), err
}
