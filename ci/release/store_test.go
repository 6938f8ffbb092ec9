package release_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

func TestReleasedBaselinesGoOnApplying(t *testing.T) {
	old, today := programs(t, "wiregauge")
	f := withBuilds(t)
	suite := []string{"--suite", "s.yaml", "--filter", "codec|sweep"}
	f.must(append([]string{old, "baseline", "refresh", "--reason", "first", "--candidate", "100", "--budget", "3s"}, suite...)...)
	f.must(old, "baseline", "refresh", "--reason", "second", "--results", "osu.log")
	export := f.must(old, "baseline", "export")
	if again := f.must(today, "baseline", "export"); again != export || !strings.Contains(export, "codec.v2/BenchmarkEncode") {
		t.Fatalf("the release exports\n%s\nand today's code\n%s", export, again)
	}
	if err := os.WriteFile(filepath.Join(f.dir, "export.txt"), []byte(export), 0o644); err != nil {
		t.Fatal(err)
	}
	f.must(today, "baseline", "import", "--db", "imported.db", "export.txt")
	for _, db := range []string{".wiregauge/baselines.db", "imported.db"} {
		r, _ := f.check(today, append(suite, "--db", db, "--require-baseline", "--candidate", "100", "--budget", "10s")...)
		requireStored(t, r, 4)
	}
}

// The engine's figures are real, so only what they were compared with is asserted.
func TestReleasedEngineBaselinesGoOnApplying(t *testing.T) {
	testenv.NeedTwoCPUs(t)
	old, today := programs(t, "wiregauge")
	f := newFolder(t, nil)
	filter := []string{"--filter", "^tcp/am_lat/8$", "--budget", "3s"}
	f.must(append([]string{old, "baseline", "refresh", "--reason", "first"}, filter...)...)
	r, _ := f.check(today, append(filter, "--require-baseline")...)
	requireStored(t, r, 1)
}

func requireStored(t *testing.T, r reported, cases int) {
	t.Helper()
	if len(r.Cases) != cases {
		t.Errorf("want %d cases: %+v", cases, r)
	}
	for _, c := range r.Cases {
		if c.Compared != "stored" {
			t.Errorf("not compared with the release's baseline: %+v", c)
		}
	}
}
