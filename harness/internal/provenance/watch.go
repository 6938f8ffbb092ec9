package provenance

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// Watch returns when the command has ended. Until then it looks now and then for
// programs that the linker will not report, because a wrapper such as "env -i"
// has cleared their environment, and for those that work in another folder. It looks
// ever more seldom, so that it hardly disturbs the benchmark.
func (t *Trace) Watch(command *proc.Process) {
	defer t.nameLibraries()
	here := link("/proc/self/cwd")
	t.folders = make(map[string]string)
	for began := time.Now(); ; {
		select {
		case <-command.Done():
			return
		case <-time.After(max(3*time.Millisecond, time.Since(began)/50)):
		}
		for _, pid := range command.Tree() {
			folder := link(fmt.Sprintf("/proc/%d/cwd", pid))
			if folder != "" && folder != here {
				t.folders[fmt.Sprintf("%s.%d", t.path, pid)] = folder
			}
			if p, ok := t.untraced(pid); ok && !slices.ContainsFunc(t.watched, p.equal) {
				t.watched = append(t.watched, p)
			}
		}
	}
}

func (p process) equal(other process) bool {
	return p.program == other.program && slices.Equal(p.libraries, other.libraries) && slices.Equal(p.searchPath, other.searchPath)
}

// nameLibraries opens the libraries that were seen, so it waits for the command's end.
func (t *Trace) nameLibraries() {
	for _, p := range t.watched {
		for i, path := range p.libraries {
			p.libraries[i] = linkedPath(path)
		}
	}
}

// untraced describes a running process, if it lacks the trace's variables. One
// in a container is left out, since its paths mean other files here.
func (t *Trace) untraced(pid int) (p process, ok bool) {
	dir := fmt.Sprintf("/proc/%d/", pid)
	environ, err := os.ReadFile(dir + "environ")
	env := strings.Split(string(environ), "\x00")
	if err != nil || slices.Contains(env, t.logSetting()) || link(dir+"ns/mnt") != link("/proc/self/ns/mnt") {
		return p, false
	}
	for _, setting := range env {
		if dirs, ok := strings.CutPrefix(setting, "LD_LIBRARY_PATH="); ok {
			p.searchPath = filepath.SplitList(dirs)
		}
	}
	p.program = link(dir + "exe")
	mappings, _ := os.ReadFile(dir + "maps")
	for line := range strings.Lines(string(mappings)) {
		// A line ends with the file's path, which may hold spaces.
		fields, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "/")
		if _, shared := stem(path); shared && strings.Contains(fields, " r-xp ") {
			p.libraries = append(p.libraries, "/"+path)
		}
	}
	// If it has become another program meanwhile, the libraries may be that one's.
	return p, p.libraries != nil && link(dir+"exe") == p.program
}

func link(path string) string {
	target, _ := os.Readlink(path)
	return target
}

// linkedPath gives the path by which the linker found a library. The memory map has
// only the file that it leads to, such as libucp.so.0.0.0 for libucp.so.0.
func linkedPath(path string) string {
	file, err := elf.Open(path)
	if err != nil {
		return path
	}
	defer file.Close()
	names, _ := file.DynString(elf.DT_SONAME)
	for _, name := range names {
		if linked := filepath.Join(filepath.Dir(path), name); Resolve(linked) == path {
			return linked
		}
	}
	return path
}
