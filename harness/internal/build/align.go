package build

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// An aligned build runs the same command, with a script in place of each compiler. The
// script adds one flag after the project's own. No variable could do that: CFLAGS takes
// the place of Autotools' -O2, many Makefiles ignore it, and -ldflags overrides GOFLAGS.

var (
	compilerName = lazy.Compile(`^(?:go|(?:\w+-)*(?:cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(?:-[\d.]+)?)$`)
	pathLike     = lazy.Compile(`[\w./+$}-]+`)
)

// leavePath takes the scripts off the PATH, since ccache looks there for the compiler, and
// would start its script again. It needs the variable here.
const leavePath = `PATH=:$PATH:
while case $PATH in *":$here:"*) ;; *) false ;; esac; do PATH=${PATH%%":$here:"*}:${PATH#*":$here:"}; done
PATH=${PATH#:}
PATH=${PATH%:}
`

// These follow leavePath, and need the variables compiler and bytes too.
const (
	cScript = `exec "$compiler" "$@" -falign-functions=$bytes
`
	// Go's cache is keyed by cgo's variables, and would not notice a script in place of gcc.
	goScript = `export GOFLAGS="$("$compiler" env GOFLAGS) -toolexec=$here/go-tool"
export CGO_CFLAGS="$("$compiler" env CGO_CFLAGS) -falign-functions=$bytes"
export CGO_CXXFLAGS="$("$compiler" env CGO_CXXFLAGS) -falign-functions=$bytes"
exec "$compiler" "$@"
`
	// Go runs each of its tools through this one. The linker's last flag counts, and
	// stands before its last argument.
	goToolScript = `case $1:$2 in */link:-V*) ;; */link:*)
	left=$#
	for word; do
		shift
		[ $((left -= 1)) = 0 ] && set -- "$@" -funcalign=$bytes
		set -- "$@" "$word"
	done
esac
exec "$@"
`
)

// wrappers is a folder of such scripts.
type wrappers struct {
	dir   string // a plain path
	bytes int
	err   error
}

// wrapCompilers writes the scripts into dir, and gives the command and the variables
// with which a build uses them.
func wrapCompilers(dir string, bytes int, command string) (wrapped string, env []string, err error) {
	w := &wrappers{dir: dir, bytes: bytes}
	w.write("go-tool", "", goToolScript)
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		programs, _ := os.ReadDir(folder)
		for _, program := range programs {
			w.wrap(program.Name())
		}
	}
	env = []string{"PATH=" + dir + ":" + os.Getenv("PATH")}
	for _, name := range []string{"CC", "CXX"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+w.wrapPathsIn(value))
		}
	}
	wrapped = w.wrapPathsIn(command)
	return wrapped, env, w.err
}

// wrapPathsIn replaces the compilers that a text names by their whole path.
func (w *wrappers) wrapPathsIn(text string) string {
	return pathLike().ReplaceAllStringFunc(text, func(word string) string {
		if filepath.IsAbs(word) && plainPath().MatchString(word) && w.wrap(word) {
			return filepath.Join(w.dir, word)
		}
		return word
	})
}

// wrap writes the script for a name or a path, if that is a compiler's. One that is
// not installed gets none, or a search for a compiler would find it.
func (w *wrappers) wrap(compiler string) bool {
	name := filepath.Base(compiler)
	if !compilerName().MatchString(name) {
		return false
	}
	if _, err := exec.LookPath(compiler); err != nil {
		return false
	}
	script := cScript
	if name == "go" {
		script = goScript
	}
	w.write(compiler, compiler, leavePath+script)
	return true
}

func (w *wrappers) write(name, compiler, script string) {
	path := filepath.Join(w.dir, name)
	head := strings.Join([]string{"#!/bin/sh", "here=" + w.dir, "compiler=" + compiler, fmt.Sprint("bytes=", w.bytes), ""}, "\n")
	w.err = errors.Join(w.err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(head+script), 0o755))
}
