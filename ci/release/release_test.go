// Package release_test holds today's code to what a release offered. It builds
// the released commit from git's history, and runs the two side by side.
package release_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// released is the commit that first offered store 1, export 1, results.json 1 and suite 1.
const released = "6adc86afd648"

// A fixed folder lets Go's cache serve every run after the first.
var releaseDir = filepath.Join(testenv.Root(), "build", "test", "release-"+released)

var buildRelease = sync.OnceValue(func() error {
	cmd := exec.Command("sh", "-ec", `mkdir -p "$2"; git archive "$1" | tar -x -C "$2"
		cd "$2"; go build -buildvcs=false -o bin/ ./harness/cmd/... ./engine/cmd/...`, "sh", released, releaseDir)
	cmd.Dir = testenv.Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building the release: %w\n%s", err, out)
	}
	return nil
})

// programs gives the released program of that name, and today's.
func programs(t *testing.T, name string) (old, today string) {
	t.Helper()
	if exec.Command("git", "-C", testenv.Root(), "cat-file", "-e", released).Run() != nil {
		testenv.Missing(t, "needs commit "+released+": run git fetch --unshallow in a clone")
	}
	if err := buildRelease(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(releaseDir, "bin", name), testenv.Bin(t, name)
}

// folder is a scratch folder outside any repository or CI job.
type folder struct {
	t   *testing.T
	dir string
}

func newFolder(t *testing.T, files map[string]string) folder {
	f := folder{t, t.TempDir()}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func (f folder) run(argv ...string) testenv.Outcome {
	f.t.Helper()
	bare := []string{"env", "-i", "PATH=" + os.Getenv("PATH"), "HOME=" + f.dir, "USER=maintainer", "WIREGAUGE_LOCK_DIR=" + f.dir}
	return testenv.Run(f.t, f.dir, nil, append(bare, argv...)...)
}

func (f folder) must(argv ...string) string {
	f.t.Helper()
	out := f.run(argv...)
	if out.Code != 0 {
		f.t.Fatalf("%q: %v", argv, out)
	}
	return out.Stdout
}

func (f folder) read(name string) []byte {
	f.t.Helper()
	text, err := os.ReadFile(filepath.Join(f.dir, name))
	if err != nil {
		f.t.Fatal(err)
	}
	return text
}
