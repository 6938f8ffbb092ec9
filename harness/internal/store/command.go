package store

import (
	"os"

	"github.com/kballard/go-shellquote"
)

// DefaultPath is the store of a user who names none.
const DefaultPath = ".wiregauge/baselines.db"

// Command gives a 'wiregauge baseline' command for a message. It names the store at
// path wherever the command could otherwise reach another one.
func Command(path string, args ...string) string {
	args = append([]string{"wiregauge", "baseline"}, args...)
	if path != DefaultPath || os.Getenv("WIREGAUGE_DB") != "" {
		args = append(args, "--db", path)
	}
	return shellquote.Join(args...)
}
