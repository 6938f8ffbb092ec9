package measure

import (
	"io"
	"math/rand/v2"
	"os"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

const (
	// largestReloaded leaves alone the files that would take long to read again.
	largestReloaded = 64 << 20
	// reloadPause is how many times as long as a reload the next one must wait.
	reloadPause = 20
)

// reloadBuilds gives the code of the two builds other physical pages. The page
// cache would keep the same ones for a whole run, and that alone can make one of
// two identical copies several percent slower in every pair.
func (r *Runner) reloadBuilds() {
	began := r.Clock()
	if began < r.nextReload {
		return
	}
	var files []*os.File
	for _, path := range ownFiles(r.files.Programs) {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largestReloaded {
			continue
		}
		if f, err := os.Open(path); err == nil {
			files = append(files, f)
			_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) // only advice
		}
	}
	// The pages that were just freed are the next to be used, so either build
	// must be as likely to get them. Reading now keeps the disk out of the launch.
	rand.Shuffle(len(files), func(i, k int) { files[i], files[k] = files[k], files[i] })
	for _, f := range files {
		_, _ = io.Copy(io.Discard, f)
		f.Close()
	}
	now := r.Clock()
	r.nextReload = now + reloadPause*(now-began)
}

// ownFiles lists the programs and libraries that only one of the builds uses.
func ownFiles(programs []result.Program) (paths []string) {
	roles := make(map[string]map[string]bool)
	note := func(path, role string) {
		if roles[path] == nil {
			roles[path] = make(map[string]bool)
		}
		roles[path][role] = true
	}
	for _, p := range programs {
		note(p.Path, p.Role)
		for _, library := range p.Libraries {
			note(library.Path, p.Role)
		}
	}
	for path, users := range roles {
		if len(users) == 1 {
			paths = append(paths, path)
		}
	}
	return paths
}
