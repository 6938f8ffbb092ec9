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
	"github.com/wiregauge/wiregauge/harness/internal/naming"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

// readSaved takes the place of launching: each file is read as a launch would be.
func (s *session) readSaved(context.Context) error {
	var readings []savedReading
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
		readings = append(readings, s.shareSaved(name, out)...)
	}
	absorbSaved(readings)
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

// savedReading is the part of one file that is one job's.
type savedReading struct {
	job *job
	measure.Reading
}

// shareSaved gives each record of a file to its job.
func (s *session) shareSaved(name string, out format.Output) (readings []savedReading) {
	names := savedNames(out)
	for test, own := range names {
		names[test] = cmp.Or(name, s.runsProgram(own))
	}
	place := make(map[*job]int)
	for _, rec := range out.Records {
		j := s.savedJob(names[rec.Test], rec.Size)
		if _, seen := place[j]; !seen {
			place[j], readings = len(readings), append(readings, savedReading{j, measure.Reading{Warnings: out.Warnings}})
		}
		readings[place[j]].Records = append(readings[place[j]].Records, rec)
	}
	return readings
}

// savedNames says what each test of a file goes by. Several tests of one program
// go under the program's name, as in osu/osu_bw.
func savedNames(out format.Output) map[string]string {
	names, count := make(map[string]string), make(map[string]int)
	for _, rec := range out.Records {
		if names[rec.Test] == "" {
			names[rec.Test] = rec.Test
			count[naming.Family(rec.Test)]++
		}
	}
	for test := range names {
		if family := naming.Family(test); family != "" && count[family] > 1 && out.Format != format.Own {
			names[test] = family
		}
	}
	return names
}

// absorbSaved names the cases before it takes any figure, since it takes all of
// a test's files to say which runs must be told apart.
func absorbSaved(readings []savedReading) {
	outputs := make(map[*job][][]record.Record)
	for _, r := range readings {
		outputs[r.job] = append(outputs[r.job], r.Records)
	}
	for j, records := range outputs {
		j.nameCases(records...)
	}
	for _, r := range readings {
		r.job.steps++
		r.job.absorb(r.job.tabulate(r.Reading), nil)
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
