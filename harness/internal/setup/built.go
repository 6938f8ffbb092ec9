package setup

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var library = lazy.Compile(`\.(so|o|a)(\.|$)`)

// executablesIn lists the compiled programs of a build, the least deep first.
func executablesIn(prefix string) (files []string) {
	tree := os.DirFS(prefix)
	_ = fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case d.IsDir() && (d.Name()[0] == '.' || d.Name() == "CMakeFiles" || d.Name() == "_deps" || slices.Contains(notOwn, d.Name())):
			return fs.SkipDir
		case plainName().MatchString(name) && !library().MatchString(d.Name()) && isExecutable(tree, name):
			files = append(files, name)
		}
		return nil
	})
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")) })
	return files
}

func isExecutable(tree fs.FS, name string) bool {
	if info, err := fs.Stat(tree, name); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	file, err := tree.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	magic := make([]byte, 4)
	_, _ = file.Read(magic)
	return string(magic) == "\x7fELF"
}

// reallyBuilt finds the programs that the source led us to expect, wherever the build has
// put them, and adds any others that are named like benchmarks.
func reallyBuilt(prefix string, expected []program) (found, absent []program) {
	files := executablesIn(prefix)
	var strangers []program
	for _, b := range expected {
		_, err := os.Stat(strings.Replace(b.path, "{prefix}", prefix, 1))
		at := slices.IndexFunc(files, func(file string) bool { return path.Base(file) == b.name })
		switch {
		case err == nil:
			found = append(found, b)
		case at >= 0:
			b.path = "{prefix}/" + files[at]
			found = append(found, b)
		default:
			strangers = append(strangers, b)
		}
	}
	for _, file := range files {
		b := program{name: path.Base(file), path: "{prefix}/" + file, mayHelp: true}
		if !benchmarkName().MatchString(file) || slices.ContainsFunc(found, func(other program) bool { return other.path == b.path || other.name == b.name }) {
			continue
		}
		// A build often adds to the name of a source file, as in bench_echo for echo.c.
		at := slices.IndexFunc(strangers, func(s program) bool { return strings.Contains(" "+wordsOf(b.name)+" ", " "+wordsOf(s.name)+" ") })
		if at >= 0 {
			strangers[at].name, strangers[at].path = b.name, b.path
			b, strangers = strangers[at], slices.Delete(strangers, at, at+1)
		} else if code, _ := os.ReadFile(path.Join(prefix, file)); bytes.Contains(code, []byte("RunSpecifiedBenchmarks")) || bytes.Contains(code, []byte("libbenchmark")) {
			b.framework = googleBenchmark
			// Its many source files were each taken for a program.
			strangers = slices.DeleteFunc(strangers, func(s program) bool { return s.framework == googleBenchmark })
		}
		found = withProgram(found, b)
	}
	return found, strangers
}
