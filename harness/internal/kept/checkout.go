package kept

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wiregauge/wiregauge/harness/internal/git"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
	"github.com/wiregauge/wiregauge/harness/internal/source"
)

// scriptEndings mark the code that an interpreter reads.
var scriptEndings = strings.Fields(".sh .bash .py .pl .pm .rb .lua .js .tcl .jl .R .jar .class")

// Checkout is the project's own folder. A benchmark may read a script or a setting there,
// and a kept build then runs the candidate's version of it. That is sound only while
// the file stays the same.
type Checkout struct {
	Root    string
	tracked func() []string // sorted
}

// FindCheckout gives the git checkout that holds the current folder, or else that folder.
func FindCheckout(ctx context.Context) *Checkout {
	root := provenance.Resolve(".")
	if repo, err := source.Open(ctx, ""); err == nil {
		root = repo.Root
	}
	return &Checkout{root, sync.OnceValue(func() []string {
		list, _ := git.Command{Dir: root, Query: true}.Run(context.WithoutCancel(ctx), "ls-files", "-z")
		return slices.Sorted(strings.SplitSeq(list, "\x00"))
	})}
}

// Sources gives the digests of those opened files that a change may alter: what git
// tracks, and any program or script. Other files describe the machine, or are output.
// Data that a build generates in the checkout is among those, so a change to it
// reaches both builds of a pair and is not seen.
func (c *Checkout) Sources(opened []string) map[string]string {
	sources := make(map[string]string)
	for _, path := range opened {
		path = sourceOf(path)
		info, err := os.Stat(filepath.Join(c.Root, path))
		if err != nil {
			continue
		}
		_, tracked := slices.BinarySearch(c.tracked(), path)
		if tracked || info.Mode()&0o100 != 0 || slices.Contains(scriptEndings, filepath.Ext(path)) {
			sources[path] = provenance.BuildID(filepath.Join(c.Root, path))
		}
	}
	return sources
}

// Serves fails if the checkout no longer has a file as a copy's build read it.
func (c *Checkout) Serves(build *Copy) error {
	for _, path := range slices.Sorted(maps.Keys(build.sources)) {
		if provenance.BuildID(filepath.Join(c.Root, path)) != build.sources[path] {
			return fmt.Errorf("it reads %s, which lies outside its prefix and has changed; install that in the prefix too", path)
		}
	}
	return nil
}
