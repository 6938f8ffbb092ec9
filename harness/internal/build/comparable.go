package build

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// ErrUnlike marks two builds that cannot be compared, because one has data
// that the other lacks.
var ErrUnlike = errors.New("the two builds would not be made the same way")

// version is the source of one build.
type version struct {
	what     string
	entry    entry
	pointers []string // the LFS files whose data could not be had
}

// checkComparable checks that a version can be compared with the builder's first.
func (b *Builder) checkComparable(v *version) error {
	if b.first == nil {
		b.first = v
		if len(v.pointers) > 0 {
			b.Warnings = append(b.Warnings, fmt.Sprintf("the builds have Git LFS pointers in place of %s; if the benchmarks need that data, install git-lfs and run 'git lfs pull'",
				words.List(v.pointers, 3)))
		}
		return nil
	}
	for _, pair := range [][2]*version{{v, b.first}, {b.first, v}} {
		lacking, other := pair[0], pair[1]
		for _, path := range lacking.pointers {
			if _, err := os.Stat(filepath.Join(other.entry.source(), path)); err == nil && !slices.Contains(other.pointers, path) {
				os.Remove(lacking.entry.mark()) // so that it is built again once the data is there
				return fmt.Errorf("%w: %s has the Git LFS data of %s, but that of %s could not be fetched; install git-lfs and run 'git lfs fetch --all'",
					ErrUnlike, other.what, path, lacking.what)
			}
		}
	}
	return nil
}
