package format

import (
	"regexp"
	"strings"
)

// A line is one line of output that is not blank, as the benchmark printed it.
type line struct {
	number int
	text   string // without surrounding space
	open   bool   // the output ends here with no newline, so the line may be cut short
}

// escapes matches Jenkins's hidden console notes, and terminal control
// sequences such as colours.
var escapes = regexp.MustCompile(`\x1b\[8mha:[^\x1b]*|\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B`)

const (
	clock     = `\d{1,3}:\d\d:\d\d(?:[.,]\d+)?(?: [AP]M)?(?:Z| ?[+-]\d\d:?\d\d| UTC| GMT)?`
	date      = `(?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[T _]|(?:[A-Z][a-z]{2} )?[A-Z][a-z]{2} +\d\d? )`
	timestamp = date + `?` + clock + `(?: \d{4})?`
)

// decoration matches one thing that a console or a launcher puts before a line.
var decoration = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`(?:\[?` + timestamp + `\]?)?(?:\[[^\]]*\])*<std(?:out|err|diag)>:`, // Open MPI
	`\[` + timestamp + `\]`,           // Jenkins pipelines
	date + clock + ` \d\d[OE]\+?`,     // GitLab
	date + `?` + clock + `(?::?\s|$)`, // Jenkins freestyle jobs, GitHub, Azure, ts
	`\[ *\w[\w.:@/-]*\](?:\s|$)`,      // MPICH's rank, a parallel stage's name, seconds
	`\d+:(?:\s|$)`,                    // srun's rank
}, "|") + `)`)

// decorationReach bounds the search, which keeps very long lines cheap.
const decorationReach = 160

func splitLines(raw []byte) []line {
	text := strings.TrimPrefix(string(raw), "\ufeff")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "", "\u00a0", " ").Replace(text)
	var lines []line
	number := 0
	for s := range strings.Lines(text) {
		number++
		if cleaned := clean(s); cleaned != "" {
			lines = append(lines, line{number: number, text: cleaned, open: !strings.HasSuffix(s, "\n")})
		}
	}
	return lines
}

func clean(s string) string {
	if strings.Contains(s, "\x1b") {
		s = escapes.ReplaceAllString(s, "")
	}
	for {
		s = strings.TrimSpace(s)
		head := s[:min(len(s), decorationReach)]
		if !strings.ContainsAny(head, ":]") {
			return s
		}
		n := len(decoration.FindString(head))
		if n == 0 {
			return s
		}
		s = s[n:]
	}
}
