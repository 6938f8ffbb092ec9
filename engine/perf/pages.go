package perf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/wiregauge/wiregauge/engine/record"
)

// copiedCode has the path of each library whose code this process has copied.
var copiedCode sync.Map

// copyCode moves the libraries' code to pages of this process's own. The page
// cache gives every launch of a build the same pages, and their places in the
// CPU's caches can make one of two identical builds several percent faster,
// launch after launch. Fresh pages turn that bias into noise.
func copyCode(libraries []record.Library) {
	for _, library := range libraries {
		if _, done := copiedCode.LoadOrStore(library.Path, true); !done {
			_ = rewriteCode(library.Path) // a hardened kernel refuses, and the test is still worth running
		}
	}
}

// rewriteCode writes a file's mapped code over itself, as a debugger may, which
// makes the kernel copy each page. The mapping keeps its name for profilers.
func rewriteCode(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return err
	}
	memory, err := os.OpenFile("/proc/self/mem", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer memory.Close()
	for line := range strings.Lines(string(maps)) {
		var start, end int64
		if !strings.HasSuffix(line, " "+path+"\n") {
			continue
		}
		if _, err := fmt.Sscanf(line, "%x-%x r-xp", &start, &end); err != nil {
			continue
		}
		code := make([]byte, 64<<10)
		for ; start < end; start += int64(len(code)) {
			part := code[:min(int64(len(code)), end-start)]
			if _, err := memory.ReadAt(part, start); err != nil {
				return err
			}
			if _, err := memory.WriteAt(part, start); err != nil {
				return err
			}
		}
	}
	return nil
}
