package measure

import (
	"slices"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

func TestOnlyABuildsOwnFilesAreReloaded(t *testing.T) {
	libc := record.Library{Path: "/lib/libc.so"}
	got := ownFiles([]result.Program{
		{Role: "base", Path: "/bin/mpirun", Libraries: []record.Library{libc, {Path: "/old/libmpi.so"}}},
		{Role: "candidate", Path: "/bin/mpirun", Libraries: []record.Library{libc, {Path: "/new/libmpi.so"}}},
		{Role: "candidate", Path: "/new/bench", Libraries: []record.Library{{Path: "/new/libmpi.so"}}},
	})
	if slices.Sort(got); !slices.Equal(got, []string{"/new/bench", "/new/libmpi.so", "/old/libmpi.so"}) {
		t.Errorf("got %q", got)
	}
}
