package ucx

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// Library gives the path of the libucp among some libraries, or "".
func Library(libraries []record.Library) string {
	i := slices.IndexFunc(libraries, func(l record.Library) bool { return strings.HasPrefix(filepath.Base(l.Path), "libucp.") })
	if i < 0 {
		return ""
	}
	return libraries[i].Path
}

// Config is the configuration of one installation of UCX.
type Config struct {
	// HasFile says whether it has an etc/ucx/ucx.conf, which sets defaults by CPU.
	HasFile bool
	// Settings holds NAME=VALUE for every variable. It is nil without ucx_info.
	Settings []string
}

// ReadConfig asks the ucx_info that was installed with a libucp, in the
// environment of a launch.
func ReadConfig(ctx context.Context, library string, env []string) Config {
	dir := filepath.Dir(library)
	prefix := filepath.Dir(dir)
	if strings.HasSuffix(dir, "-linux-gnu") {
		prefix = filepath.Dir(prefix)
	}
	etc := filepath.Join(prefix, "etc")
	if prefix == "/usr" {
		etc = "/etc"
	}
	_, err := os.Stat(filepath.Join(etc, "ucx", "ucx.conf"))
	config := Config{HasFile: err == nil}
	out := proc.Run(ctx, proc.Spec{
		Argv: []string{filepath.Join(prefix, "bin", "ucx_info"), "-c"},
		Env:  slices.Concat([]string{"LD_LIBRARY_PATH=" + dir}, env),
	})
	for line := range strings.Lines(string(out.Stdout)) {
		// The folder of the modules is compiled in, so it differs between any two builds.
		if out.Failure == nil && strings.HasPrefix(line, "UCX_") && !strings.HasPrefix(line, "UCX_MODULE_DIR=") {
			config.Settings = append(config.Settings, strings.TrimSpace(line))
		}
	}
	return config
}
