package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// helpWidth is what every help text fits in. Flags use a wider terminal, up to widestHelp.
const (
	helpWidth  = 80
	widestHelp = 110
)

// The paragraphs that several commands' help shares.
const (
	exitStatusHelp = `Exit status:
  0  everything was measured, and nothing is worse or in serious doubt
  1  a confirmed regression, a broken limit or corrupt data
  2  bad usage or input
  3  something could not be measured, or may be far slower and was not settled`

	caseHelp = `A CASE is an id or its leading parts, where * stands for any text: shm,
shm/put_lat/8 or 'ucx/*/8'.`

	environmentHelp = `Environment:
  WIREGAUGE_DB        the default of --db
  WIREGAUGE_DB_COPY   a local branch to read in place of $WIREGAUGE_DB, for a
                      job that has no credentials; nothing can then be written
  WIREGAUGE_CACHE     the folder in which builds of commits are cached (default
                      ~/.cache/wiregauge); with none, nothing is cached
  WIREGAUGE_LOCK_DIR  the folder of the locks by which runs take turns on a CPU
                      (default /tmp); containers that share CPUs must share it
  WIREGAUGE_TOKEN     the token with which publish comments on a pull request
  NO_COLOR            if set, the report is printed without colour`
)

// wrapFlagHelp breaks the flags' descriptions into lines, which cobra leaves whole.
func wrapFlagHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("helpWidth", func() int {
		width, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 where there is no terminal
		return min(max(width, helpWidth), widestHelp)
	})
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped helpWidth "))
}
