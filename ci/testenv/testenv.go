// Package testenv finds what tests depend on: programs, the shared data and
// this project's own binaries. A missing dependency skips the test on a user's
// machine and fails it in CI.
package testenv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Missing ends a test whose dependency is not there.
func Missing(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatal("missing in CI: " + reason)
	}
	tb.Skip(reason)
}

// Need gives the path of a program, which the named package provides.
func Need(tb testing.TB, program, pkg string) string {
	tb.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(tb, fmt.Sprintf("needs %s: install %s", program, pkg))
	}
	return path
}

// NeedRoot is for tests that make namespaces or mounts.
func NeedRoot(tb testing.TB) {
	tb.Helper()
	if os.Geteuid() != 0 {
		Missing(tb, "needs root")
	}
}

// NeedTwoCPUs is for tests whose peers spin.
func NeedTwoCPUs(tb testing.TB) {
	tb.Helper()
	if runtime.NumCPU() < 2 {
		Missing(tb, "needs two CPUs")
	}
}

// Root gives the top of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(filepath.Dir(filepath.Dir(file)))
}

// DataDir gives the folder of public test data, which lies beside the source
// tree unless $WIREGAUGE_DATA names another.
func DataDir() string {
	if dir := os.Getenv("WIREGAUGE_DATA"); dir != "" {
		return dir
	}
	return filepath.Join(filepath.Dir(Root()), "shared", "data")
}

// Data gives a path in DataDir, which is a dependency like any other.
func Data(tb testing.TB, elem ...string) string {
	tb.Helper()
	if _, err := os.Stat(DataDir()); err != nil {
		Missing(tb, "needs the public test data in "+DataDir())
	}
	return filepath.Join(append([]string{DataDir()}, elem...)...)
}

// NewUCXPrefix gives the prefix of the UCX 1.22 build that is compared with
// the distribution's own in /usr.
func NewUCXPrefix() string {
	if dir := os.Getenv("WIREGAUGE_NEW_UCX"); dir != "" {
		return dir
	}
	return "/opt/ucx-1.22"
}

// NewUCX is NewUCXPrefix for a test that needs it.
func NewUCX(tb testing.TB) string {
	tb.Helper()
	if _, err := os.Stat(filepath.Join(NewUCXPrefix(), "bin", "ucx_perftest")); err != nil {
		Missing(tb, "needs UCX 1.22: set WIREGAUGE_NEW_UCX to its prefix")
	}
	return NewUCXPrefix()
}

// NewLibfabricPrefix gives the prefix of the libfabric 2 build that is compared
// with the distribution's own in /usr.
func NewLibfabricPrefix() string {
	return cmp.Or(os.Getenv("WIREGAUGE_NEW_LIBFABRIC"), "/opt/libfabric-2")
}

// Bin gives the path of wiregauge or wiregauge-engine, built from this tree.
func Bin(tb testing.TB, name string) string {
	tb.Helper()
	dir, err := build()
	if err != nil {
		tb.Fatal(err)
	}
	return filepath.Join(dir, name)
}

var build = sync.OnceValues(func() (string, error) {
	// 'make test' builds once for all packages.
	if dir := os.Getenv("WIREGAUGE_TEST_BIN"); dir != "" {
		return dir, nil
	}
	dir := filepath.Join(Root(), "build", "test", "bin")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	// Packages are tested in parallel, and all build into this folder.
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", dir+"/", "./harness/cmd/...", "./engine/cmd/...")
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the programs: %w\n%s", err, out)
	}
	return dir, nil
})

// Outcome is how a program ended.
type Outcome struct {
	Code           int
	Stdout, Stderr string
}

// String shows the outcome in a test's failure message.
func (o Outcome) String() string {
	return fmt.Sprintf("exit %d\n--- stdout\n%s--- stderr\n%s", o.Code, o.Stdout, o.Stderr)
}

// Run runs a program in dir with env added to the environment. It fails the
// test only if the program cannot start or hangs.
func Run(tb testing.TB, dir string, env []string, argv ...string) Outcome {
	tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, 5*time.Second
	err := cmd.Run()
	if exited := new(exec.ExitError); ctx.Err() != nil || err != nil && !errors.As(err, &exited) {
		tb.Fatalf("%q: %v\n%s%s", argv, errors.Join(err, ctx.Err()), &stdout, &stderr)
	}
	return Outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}
