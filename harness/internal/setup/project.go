package setup

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
)

// maxFiles and maxFileBytes bound the look at a huge repository.
const (
	maxFiles     = 200_000
	maxFileBytes = 1 << 20
)

// project is the files of a repository.
type project struct {
	root   *os.Root
	files  []string
	remote string // the address of origin
	// released says that ./configure comes with the source, as in a release's tarball.
	released bool
}

func (p *project) has(name string) bool {
	_, err := p.root.Lstat(name)
	return err == nil
}

// read gives a file's text, or "" if it cannot be read or is too large for source.
func (p *project) read(name string) string {
	if info, err := p.root.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return ""
	}
	text, _ := p.root.ReadFile(name)
	return string(text)
}

// notOwn names the folders that hold other people's code.
var notOwn = []string{"vendor", "third_party", "thirdparty", "3rdparty", "external", "node_modules", "subprojects"}

// list finds the project's own files, without vendored or built ones.
func (p *project) list() {
	skipped := append([]string{"testdata", "target", "build"}, notOwn...)
	_ = fs.WalkDir(p.root.FS(), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".": // a folder that cannot be read has no benchmark for us
		case len(p.files) >= maxFiles:
			return fs.SkipAll
		case !d.IsDir():
			p.files = append(p.files, name)
		case d.Name()[0] == '.' || slices.Contains(skipped, d.Name()) || p.has(name+"/.git"):
			return fs.SkipDir
		}
		return nil
	})
}

// create writes a new file, and reports false if there is one of that name.
func (p *project) create(name, text string) (bool, error) {
	if err := p.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return false, err
	}
	f, err := p.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Close()); err != nil {
		return false, errors.Join(err, p.root.Remove(name))
	}
	return true, nil
}
