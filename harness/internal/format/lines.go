package format

import (
	"regexp"
	"strings"
)

// A line is one line of output that is not blank, as the benchmark printed it.
type line struct {
	text string // without surrounding space
	// stream is the rank, stage, container or host that a prefix named. Lines of
	// different streams may be mixed in any order.
	stream string
	number int32
	host   bool // the stream is a host, as pdsh prints it
	open   bool // the output ends here with no newline, so the line may be cut short
}

// escapes matches Jenkins's hidden console notes, and terminal control
// sequences such as colours.
var escapes = regexp.MustCompile(`\x1b\[8mha:[^\x1b]*|\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B`)

// invisible removes what joined files and web pages leave inside a log.
var invisible = strings.NewReplacer("\ufeff", "", "\x00", "", "\u00a0", " ")

const (
	clock     = `\d{1,3}:\d\d:\d\d(?:[.,]\d+)?(?: [AP]M)?(?:Z| ?[+-]\d\d:?\d\d| UTC| GMT)?`
	date      = `(?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[T _]|(?:[A-Z][a-z]{2} )?[A-Z][a-z]{2} +\d\d? )`
	timestamp = date + `?` + clock + `(?: \d{4})?`
)

// decoration matches one thing that a console or a launcher puts before a line.
// A group holds the name of a stream.
var decoration = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`(?:\[?` + timestamp + `\]?)?(?:\[[^\]]*?(\d*)\])?(?:\[[^\]]*\])*<std(?:out|err|diag)>:`, // Open MPI
	`\[` + timestamp + `\]`,                // Jenkins pipelines
	date + clock + ` \d\d[OE]\+?`,          // GitLab
	date + `?` + clock + `(?::?\s|$)`,      // Jenkins freestyle jobs, GitHub, Azure, ts
	`\[(\d+|[A-Za-z][\w.:@/-]*)\](?:\s|$)`, // MPICH's rank, a parallel stage, a pod
	`\[ *\d[\w.:@/-]*\](?:\s|$)`,           // seconds
	`(\d+):(?:\s|$)`,                       // srun's and Flux's rank
	`([A-Za-z][\w.-]*) +\|(?:\s|$)`,        // docker compose
}, "|") + `)`)

// decorationReach bounds the search, which keeps very long lines cheap.
const decorationReach = 160

func splitLines(text string) []line {
	lines := make([]line, 0, strings.Count(text, "\n")+1)
	for number := int32(1); text != ""; number++ {
		l := line{number: number, text: text, open: true}
		if end := strings.IndexAny(text, "\r\n"); end >= 0 {
			l.text, l.open, text = text[:end], false, strings.TrimPrefix(strings.TrimPrefix(text[end:], "\r"), "\n")
		} else {
			text = ""
		}
		if strings.ContainsFunc(l.text, func(r rune) bool { return r == 0 || r == '\x1b' || r > '~' }) {
			l.text = escapes.ReplaceAllString(invisible.Replace(l.text), "")
		}
		if l.clean(); l.text != "" {
			lines = append(lines, l)
		}
	}
	return stripHosts(lines)
}

func (l *line) clean() {
	for {
		l.text = strings.TrimSpace(l.text)
		head := l.text[:min(len(l.text), decorationReach)]
		if !mayBeDecorated(head) {
			return
		}
		m := decoration.FindStringSubmatch(head)
		if m == nil {
			return
		}
		l.text = l.text[len(m[0]):]
		if name := strings.Join(m[1:], ""); name != "" && !l.host {
			l.stream = strings.TrimPrefix(l.stream+":"+name, ":")
		}
	}
}

// mayBeDecorated spares most lines the pattern, which is slow.
func mayBeDecorated(head string) bool {
	colon := strings.IndexByte(head, ':')
	return strings.HasPrefix(head, "[") || strings.HasPrefix(head, "<std") || strings.Contains(head, " |") && head[0] != '|' ||
		colon > 0 && isDigit(head[colon-1]) && (isDigit(head[0]) || 'A' <= head[0] && head[0] <= 'Z')
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

var hostName = regexp.MustCompile(`^\w[\w.@-]*$`)

// stripHosts removes the "node01: " that pdsh and clush put before each line.
// Programs print "name: value" too, so a name is a host only if a benchmark's
// own header follows it somewhere.
func stripHosts(lines []line) []line {
	hosts := map[string]bool{}
	for _, l := range lines {
		name, rest, ok := strings.Cut(l.text, ": ")
		if !ok || hosts[name] || strings.ContainsAny(name, " \t\"") {
			continue
		}
		behind := line{text: rest}
		behind.clean()
		if reader, _ := recognise(behind.text); reader != nil && hostName.MatchString(name) {
			hosts[name] = true
		}
	}
	kept := lines[:0]
	for _, l := range lines {
		if name, rest, ok := strings.Cut(l.text, ":"); ok && hosts[name] {
			l.text, l.stream, l.host = rest, name, true
			l.clean()
		}
		if l.text != "" {
			kept = append(kept, l)
		}
	}
	return kept
}
