package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
)

// The real command reads a made-up mount table, which is laid over its own in a
// private namespace. This is no script, because a script cannot ask for root.
func TestStoreWhereLocksStopAtThisHost(t *testing.T) {
	testenv.NeedRoot(t)
	testenv.Need(t, "unshare", "util-linux")
	program, dir := testenv.Bin(t, "wiregauge"), t.TempDir()
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		t.Fatal(err)
	}
	gitrepo.Isolate(t)
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write("run.jsonl", `{"test": "put", "metric": "latency", "value": 2e-7}`+"\n")
	write("off.conf", "tuneUseGlobalFileLocks = false\n")
	refresh := []string{"refresh", "--results", "run.jsonl", "--reason", "test"}
	for _, c := range []struct {
		mount string
		args  []string
		code  int
		want  string
	}{
		{"lustre server:/lfs rw,flock", refresh, 0, "as version 1"},
		{"lustre server:/lfs rw,localflock", refresh, 2, "mounted with localflock"},
		{"lustre server:/lfs rw,localflock", []string{"list"}, 0, "200 ns"},
		{"beegfs beegfs_nodev rw,cfgFile=" + dir + "/off.conf", refresh, 2, "tuneUseGlobalFileLocks"},
	} {
		write("table", fmt.Sprintf("1 1 %d:%d / / rw - %s\n", unix.Major(stat.Dev), unix.Minor(stat.Dev), c.mount))
		out := testenv.Run(t, dir, nil, append([]string{
			"unshare", "--mount", "sh", "-ec", `mount --bind table /proc/$$/mountinfo; exec "$0" baseline "$@"`, program,
		}, c.args...)...)
		if out.Code != c.code || !strings.Contains(out.Stdout+out.Stderr, c.want) {
			t.Errorf("%s: want exit %d and %q, got %v", c.mount, c.code, c.want, out)
		}
	}
}
