package setup

import (
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// anyValue stands for whatever a program puts into a text that it prints.
const anyValue = "1.5"

var (
	// token matches a string, or something in which a quote begins none.
	token = lazy.Compile(`"(?:[^"\\\n]|\\(?s:.))*"|'(?:[^'\\\n]|\\.)'|//.*|/\*(?s:.*?)\*/|#\s*include.*`)
	// sameText matches what may stand between two parts of one text: nothing, or a macro such as PRIu64.
	sameText = lazy.Compile(`^\s*(?:[A-Z]\w*\s*)?$`)
	// streamed matches the values between two strings that go into one C++ stream.
	streamed   = lazy.Compile(`^\s*<<[^;]*$`)
	lineEnd    = lazy.Compile(`\bendl\b|'\\n'`)
	manipulate = lazy.Compile(`(?:std::)?(?:fixed|left|right|flush|endl|set\w+\([^)]*\))|'\\n'|<<|\s`)
	verb       = lazy.Compile(`%%|%[-+#']*[\d*]*(?:\.[\d*]+|\.)?[hlLzjt]*[diuxfFeEgGs]|\$?\{\w*(?::[^}]*)?\}`)
	unescape   = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\r`, "", `\"`, `"`, `\\`, `\`, "\\\n", "")
)

// printedBy gives the texts that a source file can print, each on lines of its own. It
// knows the strings of C and its relatives, printf's verbs, braces and C++'s streams.
func printedBy(source string) string {
	var out strings.Builder
	last := 0
	source = token().ReplaceAllStringFunc(source, func(t string) string {
		if t[0] == '/' || t[0] == '#' {
			return " "
		}
		return t
	})
	for _, at := range token().FindAllStringIndex(source, -1) {
		if source[at[0]] != '"' {
			continue
		}
		switch between := source[last:at[0]]; {
		case last > 0 && sameText().MatchString(between):
			if strings.Contains(between, "PRI") {
				out.WriteString("d")
			}
		case streamed().MatchString(between):
			if manipulate().ReplaceAllString(between, "") != "" {
				out.WriteString(anyValue)
			}
			if lineEnd().MatchString(between) {
				out.WriteString("\n")
			}
		default:
			out.WriteString(valueAfter(between) + "\n" + valueBefore(between))
		}
		out.WriteString(unescape.Replace(source[at[0]+1 : at[1]-1]))
		last = at[1]
	}
	return verb().ReplaceAllStringFunc(out.String()+valueAfter(source[last:])+"\n", func(v string) string {
		if v == "%%" {
			return "%"
		}
		return anyValue
	})
}

// valueAfter gives the value, if any, with which the code after a string ends its statement.
func valueAfter(code string) string {
	rest, _, _ := strings.Cut(code, ";")
	if streamed().MatchString(rest) && manipulate().ReplaceAllString(rest, "") != "" {
		return anyValue
	}
	return ""
}

// valueBefore gives the value, if any, that goes into a stream before the string after some code.
func valueBefore(code string) string {
	_, values, _ := strings.Cut(code[strings.LastIndexAny(code, ";{")+1:], "<<")
	if manipulate().ReplaceAllString(values, "") != "" {
		return anyValue
	}
	return ""
}
