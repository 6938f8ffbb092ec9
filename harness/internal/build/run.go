package build

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/wiregauge/wiregauge/harness/internal/gitrun"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
)

// run runs a shell command, and gives the end of its output. Nothing that it
// started outlives it, to disturb the measurement or to write to the prefix.
func run(ctx context.Context, command, dir string, env []string, log io.Writer) (output string, err error) {
	end := &tail{log: log}
	out := launch.Run(ctx, launch.Spec{
		Argv: []string{"/bin/sh", "-ec", command}, Role: launch.Build, Dir: dir,
		Env: env, Unset: gitrun.CheckoutVariables, Watch: end, WatchStderr: end,
	})
	if ctx.Err() != nil {
		out.Err = context.Cause(ctx)
	}
	return string(end.text), out.Err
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
