package kept

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// copyName begins the name of a copy's folder.
const copyName = "wiregauge-kept-"

// Copy is a kept build, installed in a temporary folder.
type Copy struct {
	Prefix string
	// Originals holds the paths that the build was installed at. A kept engine has none.
	Originals []string
	// Outside holds the build ids of the other code that it ran then.
	Outside []string

	sources map[string]string
	stubs   map[string]bool
	aliases map[string]string // a link to Prefix for each of Originals, of the same length
	litter  []func()
}

// Install makes a copy of a build, which must be closed.
func Install(b baselines.Build) (*Copy, error) {
	text, err := unpack(b, b.ID)
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(text, &m); err != nil {
		return nil, errDamaged
	}
	dir, remove, err := proc.TempDir(copyName)
	if err != nil {
		return nil, err
	}
	c := &Copy{
		Prefix: dir, Originals: m.Prefixes, Outside: m.Outside, sources: m.Sources,
		stubs: make(map[string]bool), aliases: make(map[string]string), litter: []func(){remove},
	}
	for _, original := range c.Originals {
		c.addAlias(original)
	}
	if err := c.fill(b, m.Entries); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close removes the copy.
func (c *Copy) Close() {
	for _, remove := range c.litter {
		remove()
	}
}

// Lacks reports whether a file of the copy is only a stub.
func (c *Copy) Lacks(path string) bool { return c.stubs[path] }

func (c *Copy) fill(b baselines.Build, entries []entry) error {
	root, err := os.OpenRoot(c.Prefix)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, e := range entries {
		switch {
		case e.Mode.IsDir():
			err = root.MkdirAll(e.Path, 0o700)
		case e.Link != "":
			err = root.Symlink(e.Link, e.Path)
		default:
			err = c.addFile(root, b, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Copy) addFile(root *os.Root, b baselines.Build, e entry) (err error) {
	file, err := root.OpenFile(e.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.Mode.Perm()|0o400)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	switch {
	case e.Empty:
		return nil
	case e.Digest == "":
		c.stubs[e.Path] = true
		return file.Truncate(1)
	}
	content, err := unpack(b, e.Digest)
	if err != nil {
		return err
	}
	for _, original := range c.Originals {
		replacePath(content, original, c.aliases[original])
	}
	if _, err := file.Write(content); err != nil {
		return err
	}
	// Pages that are not yet on disk cannot be given new places between two pairs.
	return file.Sync()
}

// addAlias makes a link to the copy whose path is as long as original. That can take the
// original's place in any file, a library too, and move nothing else. It lies in /tmp
// itself, since $TMPDIR may be longer than a prefix. A prefix that gets no alias is
// left as it is, and the trial of the copy shows whether that matters.
func (c *Copy) addAlias(original string) {
	const dir, longestName, tries = "/tmp/", 200, 20
	room := len(original) - len(dir)
	for try := 0; try < tries && room >= 2; try++ {
		name := (rand.Text() + strings.Repeat("-wiregauge", longestName))[:min(room, longestName)]
		alias := dir + strings.Repeat("/", room-len(name)) + name
		err := os.Symlink(c.Prefix, alias)
		if err == nil {
			c.aliases[original], c.litter = alias, append(c.litter, proc.RemoveLater(proc.Litter{Path: alias}))
		}
		if !errors.Is(err, fs.ErrExist) {
			return
		}
	}
}

// replacePath overwrites a path with another of its length, but not within a longer
// name: /opt/ucx is no part of /opt/ucx-main.
func replacePath(content []byte, path, other string) {
	inName := func(at int) bool {
		return at >= 0 && at < len(content) && strings.ContainsRune(nameBytes, rune(content[at]))
	}
	for from := 0; other != ""; from += len(path) {
		i := bytes.Index(content[from:], []byte(path))
		if i < 0 {
			return
		}
		from += i
		// A shell gives a default as ${NAME:-PATH}.
		begins := !inName(from-1) || content[from-1] == '-'
		if begins && !inName(from+len(path)) {
			copy(content[from:], other)
		}
	}
}

const nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+@"
