package explain

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// libucp gives the path of the libucp among some libraries, or "".
func libucp(libraries []record.Library) string {
	i := slices.IndexFunc(libraries, func(l record.Library) bool { return strings.HasPrefix(filepath.Base(l.Path), "libucp.") })
	if i < 0 {
		return ""
	}
	return libraries[i].Path
}

// ucxConfig is the configuration of one installation of UCX.
type ucxConfig struct {
	// hasFile says whether it has an etc/ucx/ucx.conf, which sets defaults by CPU.
	hasFile bool
	// settings holds NAME=VALUE for every variable. It is nil without ucx_info.
	settings []string
}

// readUCXConfig asks the ucx_info that was installed with a libucp, in the
// environment of a launch.
func readUCXConfig(ctx context.Context, library string, env []string) ucxConfig {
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
	config := ucxConfig{hasFile: err == nil}
	out := proc.Run(ctx, proc.Spec{
		Argv: []string{filepath.Join(prefix, "bin", "ucx_info"), "-c"},
		Env:  slices.Concat([]string{"LD_LIBRARY_PATH=" + dir}, env),
	})
	for line := range strings.Lines(string(out.Stdout)) {
		// The folder of the modules is compiled in, so it differs between any two builds.
		if out.Failure == nil && strings.HasPrefix(line, "UCX_") && !strings.HasPrefix(line, "UCX_MODULE_DIR=") {
			config.settings = append(config.settings, strings.TrimSpace(line))
		}
	}
	return config
}

// readUCXConfigs gives the configuration of each side's libucp.
func readUCXConfigs(ctx context.Context, libraries [2]string, envs [2][]string) (configs [2]ucxConfig) {
	read := func() (configs [2]ucxConfig) {
		var asking sync.WaitGroup
		for side := range configs {
			asking.Go(func() { configs[side] = readUCXConfig(ctx, libraries[side], envs[side]) })
		}
		asking.Wait()
		return configs
	}
	// UCX prints some times from a clock that it has just measured, and in some
	// versions one from nothing at all. A time differs only if it does so twice.
	configs = read()
	isTime := func(setting string) bool { return strings.HasSuffix(setting, "us") }
	if !slices.ContainsFunc(configs[candidate].settings, func(s string) bool { return isTime(s) && !slices.Contains(configs[base].settings, s) }) {
		return configs
	}
	for side, again := range read() {
		configs[side].settings = slices.DeleteFunc(configs[side].settings, func(s string) bool { return isTime(s) && !slices.Contains(again.settings, s) })
	}
	return configs
}

// configDifferences leaves out the settings that an environment overrides.
func (x *explainer) configDifferences(configs [2]ucxConfig, envs [2]settings) (changed []difference) {
	for side, config := range configs {
		if !config.hasFile && configs[1-side].hasFile {
			changed = append(changed, difference{fmt.Sprintf("The %s build has no etc/ucx/ucx.conf, which sets UCX's defaults for each CPU", x.builds[side].Role), possible})
		}
	}
	// A setting that only one version knows is part of the code.
	sides := [2]settings{x.readSettings(base, configs[base].settings), x.readSettings(candidate, configs[candidate].settings)}
	for side := range sides {
		maps.DeleteFunc(sides[side], func(name, _ string) bool { return sides[1-side][name] == "" || envs[side][name] != "" })
	}
	return shorten(append(changed, changedSettings("UCX's setting ", sides, [2]settings{}, possible)...), "setting")
}
