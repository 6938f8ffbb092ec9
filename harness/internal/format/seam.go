package format

import "strings"

// A program that prints no newline runs into whatever comes next. The functions here
// find where one output ends in a line and another begins.

// jsonEnd finds the end of JSON that something follows, as in the file of nccl-tests.
// It gives 0 for any other line.
func jsonEnd(text string) int {
	if text[0] == '{' || text[0] == '}' {
		end, _ := scanBraces(text)
		if rest := strings.TrimSpace(text[end:]); rest != "" && !strings.ContainsAny(rest[:1], ",]}") {
			return end
		}
	}
	return 0
}

// openings begin the lines that no script would print about a benchmark, and that
// can therefore be told from the text before them.
var openings = []string{
	"- { ", "{", "# ", "#bytes", "Benchmark  ", "goos: ", "Run on (", "Running ",
	"Collective: ", "Count ", "Block Size", "name ", "bytes ",
}

// partSeams gives a line of its own to a benchmark's line that follows other text.
func partSeams(lines []line) []line {
	parted := make([]line, 0, len(lines))
	for i, l := range lines {
		at := seamAt(l.text)
		if end := len(l.text) - 1; l.text[end] == '{' && !isJSON(l.text) && i+1 < len(lines) && lines[i+1].text[0] == '"' {
			at = end
		}
		if at > 0 && len(parted) < MaxLines {
			first := l
			first.text, first.open = strings.TrimSpace(l.text[:at]), true
			parted, l.text = append(parted, first), l.text[at:]
		}
		parted = append(parted, l)
	}
	return parted
}

// seamTries keeps a long line cheap.
const seamTries = 4

// seamAt finds where a known line begins after other text, or gives 0. What is quoted
// or commented out stays so.
func seamAt(text string) (at int) {
	for _, opening := range openings {
		for from, tries := 1, 0; tries < seamTries; tries++ {
			i := strings.Index(text[min(from, len(text)):], opening)
			if from += i + 1; i < 0 {
				break
			}
			if (at == 0 || from-1 < at) && isKnown(text[from-1:]) {
				at = from - 1
			}
		}
	}
	if at == 0 || isQuoted(text) || strings.Trim(text[:at], "#/ ") == "" || isKnown(text) {
		return 0
	}
	return at
}

func isKnown(text string) bool {
	reader, _ := recognise(text, nil)
	if reader != nil && strings.HasPrefix(text, "{") {
		reader, _ = recognise(text, wholeObjects([]line{{text: text}})[0])
		return reader != nil && jsonEnd(text) == 0
	}
	return reader != nil
}
