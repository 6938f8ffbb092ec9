package format

import (
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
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
var escapes = lazy.Compile(`\x1b\[8mha:[^\x1b]*|\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B`)

// invisible removes what joined files and web pages leave inside a log.
var invisible = strings.NewReplacer("\ufeff", "", "\x00", "", "\u00a0", " ")

const (
	clock = `\d{1,3}:\d\d:\d\d(?:[.,]\d+)?(?: [AP]M)?(?:Z| ?[+-]\d\d:?\d\d| UTC| GMT)?`
	date  = `(?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[T _]|(?:[A-Z][a-z]{2} )?[A-Z][a-z]{2} +\d\d? )`
	// logger is what Kubernetes, Python and syslog put after the time.
	logger    = `(?:std(?:out|err) F|(?:- )?INFO(?: -)?|\S+ [\w.-]+\[\d+\])`
	timestamp = date + `?` + clock + `(?: \d{4})?`
)

// decoration matches one thing that a console or a launcher puts before a line.
// A group holds the name of a stream.
var decoration = lazy.Compile(`^(?:` + strings.Join([]string{
	`(?:\[?` + timestamp + `\]?)?(?:\[[^\]]*?(\d*)\])?(?:\[[^\]]*\])*<std(?:out|err|diag)>:`, // Open MPI
	`\[` + timestamp + `\]`,                               // Jenkins pipelines
	date + clock + ` \d\d[OE]\+?`,                         // GitLab
	date + `?` + clock + `(?: ` + logger + `)?(?::?\s|$)`, // Jenkins freestyle jobs, GitHub, Azure, ts
	`[^\t]+\t[^\t]+\t` + date + clock + `(?:\s|$)`,        // gh run view --log
	`\[(\d+|[A-Za-z][\w.:@/-]*)\](?:\s|$)`,                // MPICH's rank, a parallel stage, a pod
	`\[ *\d[\w.:@/-]*\](?:\s|$)`,                          // seconds
	`(\d+):(?:\s|$)`,                                      // srun's and Flux's rank
	`([A-Za-z][\w.-]*) +\|(?:\s|$)`,                       // docker compose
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
			l.text = escapes().ReplaceAllString(invisible.Replace(l.text), "")
		}
		for l.clean(); l.text != ""; l.text = strings.TrimSpace(l.text) {
			first := l
			if at := jsonEnd(l.text); at > 0 && len(lines) < MaxLines {
				first.text, first.open = l.text[:at], true
			}
			lines, l.text = append(lines, first), l.text[len(first.text):]
		}
	}
	return partSeams(stripHosts(nameBlocks(lines)))
}

// nameBlocks reads the headings that dshbak and "clush -b" put above each host's
// output: its name, between two short rules.
func nameBlocks(lines []line) []line {
	isRule := func(l line) bool { return (len(l.text) == 15 || len(l.text) == 16) && strings.Trim(l.text, "-") == "" }
	host := ""
	for i := range lines {
		if i+2 < len(lines) && isRule(lines[i]) && lines[i+2].text == lines[i].text {
			host = blockHeading().FindString(lines[i+1].text)
			host, _, _ = strings.Cut(host, " ")
		}
		if host != "" && lines[i].stream == "" {
			lines[i].stream, lines[i].host = host, true
		}
	}
	return lines
}

// blockHeading wants a digit, which tells a host from a script's own heading.
var blockHeading = lazy.Compile(`^[a-z][a-z.-]*\[?\d[\w.,\[\]-]*(?: \(\d+\))?$`)

func (l *line) clean() {
	for {
		l.text = strings.TrimSpace(l.text)
		head := l.text[:min(len(l.text), decorationReach)]
		if !mayBeDecorated(head) {
			return
		}
		m := decoration().FindStringSubmatch(head)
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
		strings.Contains(head, "\t20") ||
		colon > 0 && isDigit(head[colon-1]) && (isDigit(head[0]) || 'A' <= head[0] && head[0] <= 'Z')
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

var hostLabel = lazy.Compile(`^\w[\w.@-]*(?: \d+)?$`)

// cutLabel parts a line at its first colon or tab.
func cutLabel(text string) (label, rest string) {
	if i := strings.IndexAny(text, ":\t"); i >= 0 {
		return text[:i], text[i+1:]
	}
	return text, ""
}

// stripHosts removes what goes before each line: pdsh's and clush's "node01: ",
// the host and rank of Cray's PALS, or GNU parallel's tag. Programs print
// "name: value" too, so a name is a label only if a benchmark's own header
// follows it somewhere.
func stripHosts(lines []line) []line {
	labels := map[string]bool{}
	for _, l := range lines {
		label, rest := cutLabel(l.text)
		if rest == "" || labels[label] || strings.Count(label, " ") > 1 || l.text[0] == '"' || l.text[len(label)] == ':' && rest[0] != ' ' {
			continue
		}
		behind := line{text: rest}
		behind.clean()
		if isKnown(behind.text) && hostLabel().MatchString(label) {
			labels[label] = true
		}
	}
	if len(labels) == 0 {
		return lines
	}
	kept := lines[:0]
	for _, l := range lines {
		if label, rest := cutLabel(l.text); labels[label] {
			l.text, l.stream, l.host = rest, strings.Replace(label, " ", ":", 1), !strings.Contains(label, " ")
			l.clean()
		}
		if l.text != "" {
			kept = append(kept, l)
		}
	}
	return kept
}
