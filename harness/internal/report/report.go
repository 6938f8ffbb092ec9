// Package report holds the wording. It puts causes into sentences, shows a run's
// progress, prints the store, and writes what a run found: for people (the terminal,
// Markdown, HTML) and for programs (JUnit, JSON, TAP, CSV, Go's benchmark format).
//
// Each writer is one file and one function of a View, so that a failure reads the
// same in a log, on a Jenkins test page and in a pull request. Names, reasons and a
// child's output may hold any bytes: each writer makes them printable, then escapes
// them for its format.
package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// file is one report in the output folder.
type file struct {
	name   string
	format string // what --report calls it; empty for those that are always written
	write  func(io.Writer, *View) error
}

const (
	junitName = "junit.xml"
	// ResultsName is the report that Load reads.
	ResultsName = "results.json"
)

// files is in the order of writing: what CI needs comes first, in case the
// program is killed half way.
var files = []file{
	{junitName, "", writeJUnit},
	{ResultsName, "", WriteJSON},
	{"summary.md", "", writeMarkdown},
	{"status.txt", "", writeStatus},
	{"report.css", "", writeStyleSheet},
	{"report.html", "", writeHTML},
	{"results.tap", "tap", writeTAP},
	{"plot.csv", "plot", writePlot},
	{"gobench.txt", "gobench", writeGoBench},
}

// checkFormats refuses a name that Save would not know.
func checkFormats(extra []string) error {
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

// chosenFiles gives those that are always written, and the extra formats.
func chosenFiles(extra []string) []file {
	return slices.DeleteFunc(slices.Clone(files), func(f file) bool {
		return f.format != "" && !slices.ContainsFunc(extra, func(format string) bool { return formatName(format) == f.format })
	})
}

// Save writes the reports into dir, with the extra formats. Each file takes the
// place of its last version at once, and one that fails does not cost the others.
func (run *View) Save(dir string, extra []string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot write the reports: %w; name another folder with --out", err)
	}
	errs := []error{checkFormats(extra)}
	for _, f := range append(chosenFiles(extra), fabricFiles(run)...) {
		var content bytes.Buffer
		if err := f.write(&content, run); err != nil {
			errs = append(errs, fmt.Errorf("writing %s: %w", filepath.Join(dir, f.name), err))
		} else {
			errs = append(errs, WriteFile(dir, f.name, content.Bytes()))
		}
	}
	return errors.Join(errs...)
}
