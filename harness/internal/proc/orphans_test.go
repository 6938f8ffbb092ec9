package proc

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// The child spins until its limit of a second of CPU time kills it.
func TestTheTimeOfAChildThatNobodyWaitsForCounts(t *testing.T) {
	// A process that adopts orphans may start no child in another way, so this one is new.
	if os.Getenv("ADOPTING") == "" {
		if out := testenv.Run(t, "", []string{"ADOPTING=yes"}, os.Args[0], "-test.run=^"+t.Name()+"$"); out.Code != 0 {
			t.Error(out)
		}
		return
	}
	AdoptOrphans()
	pidFile := filepath.Join(t.TempDir(), "pid")
	const script = `(ulimit -t 1; while :; do :; done) & echo $! >"$0"`
	before := CPUTime()
	out := Run(t.Context(), Spec{Argv: []string{"sh", "-c", `sh -c "$1" "$0"; while kill -0 "$(cat "$0")"; do sleep 0.1; done`, pidFile, script}, Timeout: time.Minute})
	if out.Failure != nil {
		t.Fatal("the orphan was never collected: ", out.Failure)
	}
	if took := CPUTime() - before; took < 500*time.Millisecond { // the limit goes by ticks, which a busy machine overcharges
		t.Errorf("counted %v of a second", took)
	}
}
