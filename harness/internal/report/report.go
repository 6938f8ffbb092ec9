// Package report writes what a run found, for people (the terminal, Markdown,
// HTML) and for programs (JUnit, JSON, TAP, CSV, Go's benchmark format).
//
// Each writer is one file and one function of a result.Run. They share their
// wording, so that a failure reads the same in a log, on a Jenkins test page
// and in a pull request. Names, reasons and a child's output may hold any
// bytes: each writer makes them printable, then escapes them for its format.
package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// file is one report in the output folder.
type file struct {
	name   string
	format string // what --report calls it; empty for those that are always written
	write  func(io.Writer, *result.Run) error
}

const resultsName = "results.json"

// BuildLog is the file in the output folder that gets what a build prints.
const BuildLog = "build.log"

// files is in the order of writing: what CI needs comes first, in case the
// program is killed half way.
var files = []file{
	{"junit.xml", "", writeJUnit},
	{resultsName, "", writeJSON},
	{"summary.md", "", writeMarkdown},
	{"status.txt", "", writeStatus},
	{"report.css", "", writeStyleSheet},
	{"report.html", "", writeHTML},
	{"results.tap", "tap", writeTAP},
	{"plot.csv", "plot", writePlot},
	{"gobench.txt", "gobench", writeGoBench},
}

// CheckFormats refuses a name that Save would not know, so that a typing
// mistake is found before the measuring and not after it.
func CheckFormats(extra []string) error {
	var known []string
	for _, f := range files {
		if f.format != "" {
			known = append(known, f.format)
		}
	}
	for _, format := range extra {
		if !slices.Contains(known, formatName(format)) {
			return fmt.Errorf("unknown report format %q; use %s (JUnit, JSON, Markdown and HTML are always written)",
				format, strings.Join(known, ", "))
		}
	}
	return nil
}

func formatName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

// Clear removes an earlier run's reports from dir, since CI would read a stale
// one as new. Other files stay.
func Clear(dir string) error {
	return remove(dir, func(name string) bool { return name == BuildLog || ours(name) })
}

func remove(dir string, stale func(name string) bool) error {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, syscall.ENOTDIR):
		return fmt.Errorf("%s is not a folder; name another with --out", dir)
	case err != nil:
		return fmt.Errorf("removing the old reports: %w", err)
	}
	var errs []error
	for _, entry := range entries {
		if !stale(entry.Name()) {
			continue
		}
		if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, fmt.Errorf("removing an old report: %w", err))
		}
	}
	return errors.Join(errs...)
}

// unfinished matches the temporary file that a killed run leaves behind.
var unfinished = regexp.MustCompile(`^\.(.*\D)\d{6,}$`)

func ours(name string) bool {
	if match := unfinished.FindStringSubmatch(name); match != nil {
		name = match[1]
	}
	return heatMapFile.MatchString(name) || slices.ContainsFunc(slices.Concat(files, operatorFiles), func(f file) bool { return f.name == name })
}

// Save replaces the reports in dir, and adds the extra formats. Each file
// appears whole or not at all, and one that fails does not cost the others.
func Save(dir string, run *result.Run, extra []string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot write the reports: %w; name another folder with --out", err)
	}
	errs := []error{CheckFormats(extra), remove(dir, ours)}
	for _, f := range slices.Concat(files, fabricFiles(run)) {
		asked := slices.ContainsFunc(extra, func(format string) bool { return formatName(format) == f.format })
		if f.format == "" || asked {
			errs = append(errs, f.save(dir, run))
		}
	}
	return errors.Join(errs...)
}

func (f file) save(dir string, run *result.Run) error {
	path := filepath.Join(dir, f.name)
	var content bytes.Buffer
	err := f.write(&content, run)
	if err == nil {
		err = renameio.WriteFile(path, content.Bytes(), 0o666, renameio.WithTempDir(dir))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
