package launch

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// The child spins until its limit of a second of CPU time kills it.
func TestTheTimeOfAChildThatNobodyWaitsForCounts(t *testing.T) {
	done := filepath.Join(t.TempDir(), "done")
	const script = `(sh -c 'ulimit -t 1; while :; do :; done'; : >"$0") & exit`
	before := CPUTime()
	Run(t.Context(), Spec{Argv: []string{"sh", "-c", `sh -c "$1" "$0"; until [ -e "$0" ]; do sleep 0.1; done`, done, script}, Timeout: time.Minute})
	if _, err := os.Stat(done); err != nil {
		t.Fatal(err)
	}
	if took := CPUTime() - before; took < 900*time.Millisecond {
		t.Errorf("counted %v of a second", took)
	}
}
