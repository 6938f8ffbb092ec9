package gate

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

// readSaved takes the place of launching: each file is read as a launch would be.
func (s *session) readSaved(context.Context) error {
	for _, arg := range s.Results {
		name, path := splitSaved(arg)
		text, err := textfile.Read(path, format.MaxBytes)
		if err != nil {
			return err
		}
		options := format.Options{Format: s.Format}
		if test := s.namedTest(name, path); test != nil {
			name, options.Format, options.Command, options.Extract = test.Name, cmp.Or(s.Format, test.Format), test.Command, test.Extract
			if len(test.Sizes) == 1 {
				options.Size = test.Sizes[0]
			}
		}
		out, err := format.Parse(path, text, options)
		if failed := new(format.RunError); errors.As(err, &failed) {
			j := s.newJob(s.savedTarget(cmp.Or(name, filepath.Base(path)), record.Size{}))
			if name != "" {
				j.Instance = filepath.Base(path)
			}
			j.end(result.Error, err.Error(), string(text[max(0, len(text)-4096):]))
			s.jobs = append(s.jobs, j)
			continue
		} else if err != nil {
			return err
		}
		s.absorbSaved(name, out)
	}
	s.noteUnsaved()
	return nil
}

// splitSaved reads TEST=FILE, unless a file has that very name.
func splitSaved(arg string) (test, path string) {
	if _, err := os.Stat(arg); err != nil {
		if test, path, ok := strings.Cut(arg, "="); ok {
			return test, path
		}
	}
	return "", arg
}

// namedTest finds the suite's test that a file is the output of: the one that
// was named, the one that the file is named after, or the only one.
func (s *session) namedTest(name, path string) *suite.Test {
	stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	for _, test := range s.Suite.Tests {
		if test.Name == cmp.Or(name, stem) || name == "" && len(s.Suite.Tests) == 1 {
			return test
		}
	}
	return nil
}

// runsProgram finds the one test whose command names a benchmark, such as ib_write_bw or tag_lat.
func (s *session) runsProgram(benchmark string) string {
	var names []string
	for _, test := range s.Suite.Tests {
		if test.Name == benchmark {
			return benchmark
		}
		if slices.ContainsFunc(test.Command, func(arg string) bool { return filepath.Base(arg) == benchmark }) {
			names = append(names, test.Name)
		}
	}
	if len(names) == 1 {
		return names[0]
	}
	return benchmark
}

func (s *session) absorbSaved(name string, out format.Output) {
	var jobs []*job
	records := make(map[*job][]record.Record)
	names := make(map[string]string)
	for _, rec := range out.Records {
		if names[rec.Test] == "" {
			names[rec.Test] = cmp.Or(name, s.runsProgram(rec.Test))
		}
		j := s.savedJob(names[rec.Test], rec.Size)
		if records[j] == nil {
			jobs = append(jobs, j)
		}
		records[j] = append(records[j], rec)
	}
	for _, j := range jobs {
		j.steps++
		j.absorb(j.tabulate(measure.Reading{Records: records[j], Warnings: out.Warnings}), nil)
	}
}

// savedJob gives the one job of a test, however many files feed it.
func (s *session) savedJob(name string, size record.Size) *job {
	target := s.savedTarget(name, size)
	for _, j := range s.jobs {
		if !j.ended && j.Test.Name == name && j.Test.Where == target.Test.Where {
			return j
		}
	}
	s.jobs = append(s.jobs, s.newJob(target))
	return s.jobs[len(s.jobs)-1]
}

// savedTarget finds what the suite demands of a test at a size, if anything.
func (s *session) savedTarget(name string, size record.Size) *measure.Target {
	target := &measure.Target{Binding: s.runner.Default, Test: &suite.Test{Name: name, Threshold: s.Suite.Threshold}}
	for _, test := range s.Suite.Tests {
		if test.Name == name && (target.Test.Where == "" || slices.Contains(test.Sizes, size)) {
			target.Test = test
		}
	}
	return target
}
