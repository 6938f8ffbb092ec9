// Package stored_test runs today's programs on files that earlier releases
// wrote. testdata/README.md says how those were made.
package stored_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// The folders of testdata, named after the commits whose programs filled them.
const (
	firstRelease  = "6adc86a"
	secondRelease = "f64823f"
)

var releases = []string{firstRelease, secondRelease}

// folder is a scratch folder outside any repository or CI job. It starts with
// the saved logs and the suite that the releases were given.
type folder struct {
	t   *testing.T
	dir string
}

func newFolder(t *testing.T) folder {
	f := folder{t, t.TempDir()}
	check(t, os.CopyFS(f.dir, os.DirFS(fixture("input"))))
	return f
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

// run runs a program, which must end with the given status, and gives its output.
func (f folder) run(status int, argv ...string) string {
	f.t.Helper()
	out := f.try(argv...)
	if out.Code != status {
		f.t.Fatalf("%q: want exit %d, got %v", argv, status, out)
	}
	return out.Stdout
}

func (f folder) try(argv ...string) testenv.Outcome {
	f.t.Helper()
	bare := []string{
		"env", "-i", "PATH=" + os.Getenv("PATH"), "HOME=" + f.dir, "USER=maintainer",
		"WIREGAUGE_LOCK_DIR=" + f.dir, "GIT_CEILING_DIRECTORIES=" + filepath.Dir(f.dir),
	}
	return testenv.Run(f.t, f.dir, nil, append(bare, argv...)...)
}

func (f folder) wiregauge(status int, args ...string) string {
	f.t.Helper()
	return f.run(status, append([]string{testenv.Bin(f.t, "wiregauge")}, args...)...)
}

// machine is what ties a baseline to a kind of host.
type machine struct{ Class, Placement string }

// madeOn is the emulated machine of the fixtures.
var madeOn = machine{"intel/haswell/core-haswell-no-tsx/1s/qemu", "same-node"}

func (f folder) thisMachine() machine {
	f.t.Helper()
	return decode[machine](f.t, f.wiregauge(0, "topo", "--json"))
}

// moveText makes an export or a results.json seem to come from m.
func (m machine) moveText(text string) string {
	return strings.NewReplacer(madeOn.Class, m.Class, madeOn.Placement, m.Placement).Replace(text)
}

func fixture(elem ...string) string {
	return filepath.Join(testenv.Root(), "ci", "stored", "testdata", filepath.Join(elem...))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o644))
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	check(t, json.Unmarshal([]byte(text), &value))
	return value
}
