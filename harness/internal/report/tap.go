package report

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

const tapOutputLines = 40

// tapEscaper keeps a name from starting a directive.
var tapEscaper = strings.NewReplacer(`\`, `\\`, "#", `\#`)

// writeTAP writes version 13, the newest that prove and Jenkins's TAP plugin
// both read.
func writeTAP(w io.Writer, run *View) error {
	out := bufio.NewWriter(w)
	cause, tests := runError(run), len(run.Cases)
	if cause != "" {
		tests++
	}
	fmt.Fprintf(out, "TAP version 13\n1..%d\n# %s\n", tests, coverage(run))
	for i, name := range unique(mapped(run.cases, testName)) {
		c := &run.Cases[i]
		test, why := fmt.Sprintf("%d - %s", i+1, tapEscaper.Replace(name)), tapEscaper.Replace(oneLine(c))
		switch {
		case c.Verdict.Failed() || unmeasured(c):
			fmt.Fprintf(out, "not ok %s\n  ---\n  message: %s\n  ...\n", test, strconv.Quote(oneLine(c)))
			for _, line := range (finding{c}).details(run, tapOutputLines) {
				fmt.Fprintf(out, "# %s\n", line)
			}
		case c.Verdict == result.Advisory: // TAP's word for a failure that does not count
			fmt.Fprintf(out, "not ok %s # TODO %s\n", test, why)
		case c.Verdict.Judged():
			fmt.Fprintf(out, "ok %s\n", test)
		default:
			fmt.Fprintf(out, "ok %s # SKIP %s\n", test, why)
		}
	}
	if cause != "" {
		fmt.Fprintf(out, "not ok %d - the run finishes\n# %s\n", tests, cause)
	}
	return out.Flush()
}
