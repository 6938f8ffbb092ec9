package build

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/baselines/mounts"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// keptBuilds is how many builds the cache holds, besides those in use.
const keptBuilds = 16

var (
	// plainPath matches a path that means itself to the shell, to make and to
	// the linker, however it is quoted.
	plainPath = lazy.Compile(`^[\w./+-]+$`)
	lockName  = lazy.Compile(`^[0-9a-f]{16}\.lock$`)
)

// cache is the folder of builds.
type cache struct {
	dir  string // a plain path
	real string // the same folder, without links
	// private is set where a temporary folder stands in for a cache.
	private bool
	undo    []func() // what close does
}

// noCache is the value of $WIREGAUGE_CACHE with which a run shares no build
// with any other. A malicious change runs as the cache's owner, and could
// otherwise forge a slow base together with its mark.
const noCache = "none"

func openCache() (_ *cache, err error) {
	c := new(cache)
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	root := os.Getenv("WIREGAUGE_CACHE")
	switch root {
	case "":
		root, err = os.UserCacheDir()
		root = filepath.Join(root, "wiregauge")
	case noCache:
		var remove func()
		if root, remove, err = proc.TempDir("wiregauge-"); err == nil {
			c.private, c.undo = true, []func(){remove}
		}
	}
	if err != nil {
		return nil, err
	}
	if c.dir, err = filepath.Abs(filepath.Join(root, buildsFolder(root))); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(c.dir, 0o755); err != nil {
		return nil, err
	}
	if err := unix.Access(c.dir, unix.W_OK); err != nil {
		return nil, fmt.Errorf("%s: %w", c.dir, err)
	}
	if c.real, err = filepath.EvalSymlinks(c.dir); err != nil {
		return nil, err
	}
	if plainPath().MatchString(c.dir) {
		return c, nil
	}
	if c.dir, err = plainLink(c.dir); err == nil && c.private {
		c.undo = append(c.undo, proc.RemoveLater(proc.Litter{Path: c.dir}))
	}
	return c, err
}

// buildsFolder gives each host its own builds where they cannot take turns.
func buildsFolder(root string) string {
	if os.MkdirAll(root, 0o755) != nil || mounts.CheckLocks(root, mounts.Flock) == nil {
		return "builds"
	}
	host, _ := os.Hostname()
	return "builds-" + host
}

func (c *cache) close() {
	for _, undo := range c.undo {
		undo()
	}
	c.undo = nil
}

// plainLink gives a plain path that leads to dir. Quoting {prefix} would not
// do: most Makefiles, and libtool, split it at a space all the same. The name
// is the same every time, because builds bake it in.
func plainLink(dir string) (string, error) {
	// Not $TMPDIR, which Jenkins may put beside the workspace.
	links := fmt.Sprintf("/tmp/wiregauge-builds-%d", os.Geteuid())
	if err := os.Mkdir(links, 0o755); err != nil && !os.IsExist(err) {
		return "", err
	}
	var stat syscall.Stat_t
	if err := syscall.Lstat(links, &stat); err != nil || int(stat.Uid) != os.Geteuid() || stat.Mode&0o022 != 0 {
		return "", fmt.Errorf("%q needs a link without special characters, and others may write to %s", dir, links)
	}
	link := filepath.Join(links, digest(dir))
	if err := os.Symlink(dir, link); err != nil && !os.IsExist(err) {
		return "", err
	}
	return link, nil
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// entry gives the place of the build that the key describes. The cache's own
// path counts, so that one that has been moved is not used. All prefixes are
// equally long: a longer path shifts a program's stack, and so its speed.
func (c *cache) entry(key ...string) entry {
	return entry(filepath.Join(c.dir, digest(append(key, c.dir)...)))
}

// evict removes the builds that have gone unused longest, and those that were
// abandoned with their repository, which may hold a password. What cannot be
// removed now is tried again by the next build.
func (c *cache) evict(ctx context.Context) {
	files, _ := os.ReadDir(c.dir)
	var entries []entry
	used := make(map[entry]time.Time)
	for _, file := range files {
		if lockName().MatchString(file.Name()) {
			e := entry(filepath.Join(c.dir, strings.TrimSuffix(file.Name(), ".lock")))
			entries, used[e] = append(entries, e), e.lastUsed()
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return used[b].Compare(used[a]) })
	for i, e := range entries {
		if i < keptBuilds && !e.hasRepository() {
			continue
		}
		held, err := e.tryLock(ctx, exclusive)
		switch {
		case err != nil:
		case i >= keptBuilds || e.hasRepository():
			e.discard(held)
		default: // it was finished just now
			held.Close()
		}
	}
}
