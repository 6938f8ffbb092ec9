package build

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// buildFiles are the files of a commit that say how to build it.
var buildFiles = []string{
	"**/[Mm]akefile", "**/GNUmakefile", "**/Makefile.*", "**/*.mk", "**/configure.ac",
	"**/CMakeLists.txt", "**/*.cmake", "**/CMakePresets.json", "**/meson.build", "**/build.rs",
}

var (
	// outsidePath matches an absolute path, bare or in quotes, and what marks it
	// as one that the build writes to.
	outsidePath = lazy.Compile(`(>\s*|\btee\s+(?:-a\s+)?)?(?:"(/[^"\n]*)"|'(/[^'\n]*)'|(/[^\s"'\x60:;,()<>|&=]+))`)
	// relativePath matches a word that may name a file of the source.
	relativePath = lazy.Compile(`[\w./+-]+`)
	// reference matches a variable as the shell, make or CMake writes it, and a home folder.
	reference = lazy.Compile(`\$(?:ENV)?[{(]\w+[})]|\$\w+|\B~/`)
)

// inputs describes what, besides its files, shapes the build of a commit. A base
// that was made another way would have its difference blamed on the pull request.
func (b *Builder) inputs(ctx context.Context, id string) (string, error) {
	patterns := slices.Clone(buildFiles)
	for _, word := range relativePath().FindAllString(b.opt.Command, -1) {
		if name := path.Join(b.Repo.Subdir, word); filepath.IsLocal(name) && !path.IsAbs(word) {
			// As a pattern, it cannot stand for all the files of a folder.
			patterns = append(patterns, name[:len(name)-1]+"["+name[len(name)-1:]+"]")
		}
	}
	scripts, err := b.Repo.TextOf(ctx, id, patterns)
	if err != nil {
		return "", err
	}
	named, _ := pathsIn(b.opt.Command)
	for _, path := range named {
		if text, ok := readSmall(path); ok && !bytes.Contains(text, []byte{0}) {
			scripts += "\n" + string(text)
		}
	}
	variables := environment(b.opt.Command, scripts)
	read, written := pathsIn(b.opt.Command + "\n" + scripts)
	for _, variable := range variables {
		_, value, _ := strings.Cut(variable, "=")
		inValue, _ := pathsIn(value)
		read = slices.Concat(read, inValue, filepath.SplitList(value))
	}
	read = slices.DeleteFunc(read, func(path string) bool { return slices.Contains(written, path) })
	// With -march=native the CPU shapes the code, and agents may share a home.
	cpu := cpuid.CPU
	machine := append([]string{runtime.GOARCH, fmt.Sprint(cpu.VendorString, cpu.BrandName, cpu.Family, cpu.Model)}, cpu.FeatureSet()...)
	return digest(slices.Concat(machine, variables, b.outside.describe(read))...), nil
}

// pathsIn lists the absolute paths in a script: those that it redirects output
// to, and the others.
func pathsIn(script string) (read, written []string) {
	for _, match := range outsidePath().FindAllStringSubmatch(expand(script), -1) {
		path := match[2] + match[3] + match[4]
		if match[1] != "" {
			written = append(written, path)
			continue
		}
		// Quotes may hold one path with spaces, or several words.
		read = append(append(read, path), strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(" :;", r) })...)
	}
	return read, written
}

func expand(script string) string {
	return reference().ReplaceAllStringFunc(script, func(text string) string {
		if text == "~/" {
			return os.Getenv("HOME") + "/"
		}
		name := strings.Trim(strings.Replace(text, "$ENV{", "", 1), "${}()")
		if name == "PWD" { // the build's own is in the copy
			return "."
		}
		return os.Getenv(name)
	})
}
