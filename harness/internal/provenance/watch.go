package provenance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/launch"
)

// Watch returns when the command has ended. Until then it looks now and then for
// programs that the linker will not report, because a wrapper such as "env -i"
// has cleared their environment. It looks ever more seldom, so that it hardly
// disturbs the benchmark.
func (t *Trace) Watch(command *launch.Process) {
	for began := time.Now(); ; {
		select {
		case <-command.Done():
			return
		case <-time.After(max(2*time.Millisecond, time.Since(began)/2)):
		}
		for _, pid := range command.Tree() {
			if p, ok := t.untraced(pid); ok {
				t.watched = append(t.watched, p)
			}
		}
	}
}

// untraced describes a running process, if it lacks the trace's variables.
func (t *Trace) untraced(pid int) (p process, ok bool) {
	dir := fmt.Sprintf("/proc/%d/", pid)
	environ, err := os.ReadFile(dir + "environ")
	env := strings.Split(string(environ), "\x00")
	if err != nil || slices.Contains(env, t.logSetting()) {
		return p, false
	}
	for _, setting := range env {
		if dirs, ok := strings.CutPrefix(setting, "LD_LIBRARY_PATH="); ok {
			p.searchPath = filepath.SplitList(dirs)
		}
	}
	p.program, _ = os.Readlink(dir + "exe")
	mappings, _ := os.ReadFile(dir + "maps")
	for line := range strings.Lines(string(mappings)) {
		// A line ends with the file's path, which may hold spaces.
		fields, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "/")
		if _, shared := stem(path); shared && strings.Contains(fields, " r-xp ") {
			p.libraries = append(p.libraries, "/"+path)
		}
	}
	// If it has become another program meanwhile, the libraries may be that one's.
	still, _ := os.Readlink(dir + "exe")
	return p, p.libraries != nil && still == p.program
}
