package kept

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

const (
	// maxPacked keeps each file under the 100 MiB that GitHub and GitLab accept.
	maxPacked = 90 << 20
	maxPlain  = 1 << 30
)

var errTooLarge = fmt.Errorf("the files that it needs take more than the limit of %d MiB compressed, or %d MiB plain; strip them, or leave out debug information",
	maxPacked>>20, maxPlain>>20)

// manifest lists a build. Its digest is the build's id.
type manifest struct {
	// Prefixes holds the paths that its files may know it by. An engine has none.
	Prefixes []string          `json:"prefixes,omitempty"`
	Entries  []entry           `json:"entries"`
	Outside  []string          `json:"outside,omitempty"`
	Sources  map[string]string `json:"sources,omitempty"`
}

// ID gives the id that a build has as its files are now.
func ID(needs result.Needs) (string, error) {
	return read(needs, func([]byte, string) error { return nil })
}

// Pack gives a build as the store holds it.
func Pack(needs result.Needs) (baselines.Build, error) {
	b, size := baselines.Build{Contents: make(map[string][]byte)}, 0
	var err error
	b.ID, err = read(needs, func(content []byte, digest string) error {
		if b.Contents[digest] != nil {
			return nil
		}
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
		// In pieces, so that a file which is far too large is refused early.
		for piece := range slices.Chunk(content, 1<<20) {
			if _, _ = w.Write(piece); size+packed.Len() > maxPacked {
				return errTooLarge
			}
		}
		err := w.Close()
		b.Contents[digest], size = packed.Bytes(), size+packed.Len()
		return err
	})
	return b, err
}

// read passes take each file that is needed and then the manifest, whose digest it gives.
func read(needs result.Needs, take func(content []byte, digest string) error) (id string, err error) {
	m, needed, err := list(needs)
	if err != nil {
		return "", err
	}
	room := int64(maxPlain)
	for i, e := range m.Entries {
		if !e.Mode.IsRegular() || !needed[e.Path] {
			continue
		}
		info, err := os.Stat(e.source)
		if err != nil {
			return "", err
		}
		if room -= info.Size(); room < 0 {
			return "", errTooLarge
		}
		content, err := os.ReadFile(e.source)
		if err != nil {
			return "", err
		}
		m.Entries[i].Digest = digestOf(content)
		if err := take(content, m.Entries[i].Digest); err != nil {
			return "", err
		}
	}
	text, err := json.Marshal(m)
	if err != nil {
		return "", err
	}
	return digestOf(text), take(text, digestOf(text))
}

// compiledPython matches a module's cache. Python reads it in place of the source only
// while that has the same date, which it has not in a copy.
var compiledPython = lazy.Compile(`__pycache__/([^/.]+)\.[^/]*pyc$`)

func sourceOf(path string) string { return compiledPython().ReplaceAllString(path, "$1.py") }

// list gives a build's manifest without its digests, and the paths that need one.
func list(needs result.Needs) (m manifest, needed map[string]bool, err error) {
	m.Outside, m.Sources, needed = needs.Outside, needs.Sources, make(map[string]bool)
	if needs.Engine != "" {
		engine := filepath.Join("bin", catalog.Program)
		m.Entries = []entry{{Path: "bin", Mode: fs.ModeDir | 0o755}, {Path: engine, Mode: 0o755, source: needs.Engine}}
		needed[engine] = true
		return m, needed, nil
	}
	tree, err := Scan(needs.Prefix)
	if err != nil {
		return m, nil, err
	}
	m.Prefixes, m.Entries = slices.Compact([]string{needs.Prefix, provenance.Resolve(needs.Prefix)}), tree.entries
	for _, path := range needs.Files {
		// Another process may have opened a hidden file, and those often hold secrets.
		if !strings.HasPrefix(filepath.Base(path), ".") {
			needed[path], needed[sourceOf(path)] = true, true
		}
	}
	return m, needed, nil
}

func digestOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

var errDamaged = errors.New("its files in the store are damaged")

// unpack gives one of a build's contents, once it has passed its checksum.
func unpack(b baselines.Build, digest string) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(b.Contents[digest]))
	if err != nil {
		return nil, errDamaged
	}
	content, err := io.ReadAll(io.LimitReader(r, maxPlain))
	if err != nil || digestOf(content) != digest {
		return nil, errDamaged
	}
	return content, nil
}
