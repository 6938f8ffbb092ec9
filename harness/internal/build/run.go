package build

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/wiregauge/wiregauge/harness/internal/source"
)

// grace is how long a stopped build may take to end. Jenkins allows about
// five seconds, and the report has to be written after it.
const grace = 2 * time.Second

// run runs a shell command, and gives the end of its output. Nothing that it
// started outlives it, to disturb the measurement or to write to the prefix.
func run(ctx context.Context, command, dir string, log io.Writer) (output string, err error) {
	end := tail{log: log}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-ec", command)
	cmd.Dir = dir
	cmd.Env = append(source.Environ(), "PWD="+dir)
	cmd.Stdout = &end
	cmd.Stderr = cmd.Stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = grace
	if err := cmd.Start(); err != nil {
		return "", err
	}
	err = cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // usually nothing is left
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, exec.ErrWaitDelay): // it succeeded, but left a daemon holding its output
		err = nil
	}
	return string(end.text), err
}

// tail keeps the end of what is written to it, and copies all of it to a log.
type tail struct {
	text []byte
	log  io.Writer
}

func (t *tail) Write(p []byte) (int, error) {
	const keep = 16 << 10
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-keep):]
	_, _ = t.log.Write(p) // a full disk under the log must not break the build's pipe
	return len(p), nil
}

// toolchain describes what, besides the commit and the command, commonly
// changes a build. A base that an older compiler made would have its
// difference blamed on the pull request.
func toolchain() string {
	// With -march=native the CPU shapes the code, and agents may share a home.
	cpu := cpuid.CPU
	facts := append([]string{runtime.GOARCH, fmt.Sprint(cpu.VendorString, cpu.BrandName, cpu.Family, cpu.Model)}, cpu.FeatureSet()...)
	for _, name := range []string{"CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH", "GOFLAGS", "RUSTFLAGS"} {
		facts = append(facts, os.Getenv(name))
	}
	for _, name := range []string{os.Getenv("CC"), os.Getenv("CXX"), "cc", "c++", "gcc", "clang", "mpicc", "go", "rustc"} {
		path, _ := exec.LookPath(name)
		if info, err := os.Stat(path); err == nil {
			facts = append(facts, fmt.Sprint(path, info.Size(), info.ModTime().Unix()))
		}
	}
	return strings.Join(facts, "\x00")
}
