package observe

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

// goWork is in the path of every program that 'go test' builds, runs and deletes.
const goWork = "/go-build"

// keeper gives such programs a second name, so that their symbols can be read later.
type keeper struct {
	dir  string
	kept map[string]string // by the path that the program had
}

// keep links the programs that some of the kernel's records show to be running.
func (k keeper) keep(records []byte) {
	if k.dir == "" || !bytes.Contains(records, []byte(goWork)) {
		return
	}
	for _, r := range inOrder([][]byte{records}) {
		if r.kind != unix.PERF_RECORD_MMAP {
			continue
		}
		if path := r.mapping().path; strings.Contains(path, goWork) {
			link := filepath.Join(k.dir, provenance.BuildID(path), filepath.Base(path))
			_ = os.Mkdir(filepath.Dir(link), 0o700)
			if err := os.Link(path, link); err == nil || os.IsExist(err) {
				k.kept[path] = link
			}
		}
	}
}

// rename gives the kept files their new names.
func (k keeper) rename(files []File) {
	for i, f := range files {
		if link := k.kept[f.Path]; link != "" {
			files[i] = File{link, provenance.BuildID(link)}
		}
	}
}
