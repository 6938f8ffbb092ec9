//go:build lab

// Package lab holds the checks that run.sh runs inside the emulated machine:
// CPUs 0,1 and rxe1 are on socket 0, and CPUs 2,3 and rxe0 on socket 1. They
// prove function; an emulator's speed means nothing.
package lab

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

func TestMain(m *testing.M) {
	if os.Getenv("LAB_OUT") == "" {
		os.Stderr.WriteString("these checks change the machine that they run on; start them with ci/lab/run.sh\n")
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// fullPassOnly keeps a check out of the pass that CI runs.
func fullPassOnly(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("not in the short pass")
	}
}

// perftest times the CPU's clock before each row. If the host pauses the guest
// just then, it prints 0.00 or inf, which the harness rightly calls an error.
// Only that error is tried again, and only so often.
var clockLost = regexp.MustCompile(`printed as "(0\.00|inf)"`)

const attempts = 6

// expect runs a command that must end with the given status. Its first argument
// is split at spaces, and the rest are kept whole.
func expect(t *testing.T, code int, env []string, words string, args ...string) testenv.Outcome {
	t.Helper()
	for attempt := 1; ; attempt++ {
		out := testenv.Run(t, "", env, append(strings.Fields(words), args...)...)
		if out.Code == code {
			return out
		}
		if attempt == attempts || !clockLost.MatchString(out.Stdout+out.Stderr) {
			t.Fatalf("%s %q: want exit %d, got %s", words, args, code, out)
		}
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func read(t *testing.T, elem ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// packets gives the kernel's count of what an adapter has sent. The kernel
// caches it for some milliseconds, which is less than any launch takes here.
func packets(t *testing.T, adapter string) int {
	t.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(read(t, "/sys/class/infiniband", adapter, "ports/1/hw_counters/sent_pkts")))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// The tap, from testdata/tap.c, lies in the guest's own copy of the file system.
const (
	tapPrefix  = "/opt/tap"
	tapLibrary = tapPrefix + "/lib/libibverbs.so.1"
)

var tapOnce sync.Once

func buildTap(t *testing.T) {
	t.Helper()
	tapOnce.Do(func() {
		expect(t, 0, nil, "mkdir -p", filepath.Dir(tapLibrary))
		expect(t, 0, nil, "cc -shared -fPIC -o", tapLibrary, filepath.Join(testenv.Root(), "ci/lab/testdata/tap.c"),
			"-ldl", "-Wl,--no-as-needed", "-l:libibverbs.so.1")
	})
}
