package measure

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

// Saved is the Launcher that reads saved output. Each of its targets is one test on one
// CPU, whose one launch gives all the files that hold it.
type Saved struct {
	setting  Setting
	suite    *suite.Suite
	files    []string // as FILE or TEST=FILE
	format   string   // "" to detect it
	targets  []*Target
	readings map[*Target]*Reading
	cpus     map[*Target]string // those that the files name
	repeats  map[*Reading]*format.Repeats
}

// NewSaved takes the files for output of this machine, or of a sysroot.
func NewSaved(sysroot string, cpus []int, s *suite.Suite, files []string, formatName string) (*Saved, error) {
	machine, err := topo.Load(sysroot)
	if err != nil {
		return nil, err
	}
	binding, err := host.Bind(machine, cpus, nil)
	return &Saved{
		setting: Setting{Machine: machine, Default: binding}, suite: s, files: files, format: formatName,
		readings: make(map[*Target]*Reading), cpus: make(map[*Target]string), repeats: make(map[*Reading]*format.Repeats),
	}, err
}

// Targets reads the files. It gives every test that they hold, in the suite or not.
func (s *Saved) Targets(context.Context, []*suite.Test) ([]*Target, error) {
	for _, file := range s.files {
		if err := s.read(splitSaved(file)); err != nil {
			return nil, err
		}
	}
	for t, cpu := range s.cpus {
		t.Class = result.WithCPU(t.Class, cpu)
		if slices.ContainsFunc(s.targets, func(other *Target) bool { return other.Test.Name == t.Test.Name && cmp.Or(s.cpus[other], cpu) != cpu }) {
			t.Instance = cpu
		}
	}
	return s.targets, nil
}

// Launch gives what was read.
func (s *Saved) Launch(_ context.Context, targets []*Target, _ ...Build) [][]Reading {
	readings := make([]Reading, len(targets))
	for i, t := range targets {
		readings[i] = *s.readings[t]
	}
	return [][]Reading{readings}
}

// Lock has nothing to wait for.
func (*Saved) Lock(context.Context, []*Target, func(string)) (func(), error) { return func() {}, nil }

// Clock stands still, so no budget ends.
func (*Saved) Clock() time.Duration { return 0 }

// Setting describes the machine.
func (s *Saved) Setting() Setting { return s.setting }

// Close has nothing to end.
func (*Saved) Close() {}

// splitSaved reads TEST=FILE, unless a file has that very name.
func splitSaved(arg string) (test, path string) {
	if _, err := os.Stat(arg); err != nil {
		if test, path, ok := strings.Cut(arg, "="); ok {
			return test, path
		}
	}
	return "", arg
}

func (s *Saved) read(name, path string) error {
	const keptOutput = 4 << 10
	text, err := textfile.Read(path, format.MaxBytes)
	if err != nil {
		return err
	}
	options := format.Options{Format: s.format}
	if test := s.namedTest(name, path); test != nil {
		name, options.Format, options.Command, options.Extract = test.Name, cmp.Or(s.format, test.Format), test.Command, test.Extract
		if len(test.Sizes) == 1 {
			options.Size = test.Sizes[0]
		}
	}
	out, err := format.Parse(path, text, options)
	switch {
	case err == nil:
		s.share(name, path, out)
	case errors.As(err, new(*format.RunError)):
		failure := &proc.Failure{Kind: proc.NoResult, Reason: err.Error(), Output: string(text[max(0, len(text)-keptOutput):])}
		t := s.add(s.testAt(cmp.Or(name, filepath.Base(path)), record.Size{}), Reading{Failure: failure})
		if name != "" {
			t.Instance = filepath.Base(path)
		}
	default:
		return err
	}
	return nil
}

// namedTest finds the suite's test that a file is the output of: the one that
// was named, the one that the file is named after, or the only one.
func (s *Saved) namedTest(name, path string) *suite.Test {
	stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	for _, test := range s.suite.Tests {
		if test.Name == cmp.Or(name, stem) || name == "" && len(s.suite.Tests) == 1 {
			return test
		}
	}
	return nil
}

// share gives each record of a file to its target.
func (s *Saved) share(name, path string, out format.Output) {
	names := savedNames(out)
	for benchmark, own := range names {
		names[benchmark] = cmp.Or(name, s.runsProgram(own))
	}
	begun := make(map[*Reading]bool)
	for _, rec := range out.Records {
		r := s.readingOf(s.testAt(names[rec.Test], rec.Size), rec.CPU)
		if !begun[r] {
			begun[r], r.Outputs, r.Warnings = true, append(r.Outputs, nil), append(r.Warnings, out.Warnings...)
		}
		last := &r.Outputs[len(r.Outputs)-1]
		*last = append(*last, rec)
	}
	for r := range begun {
		s.repeats[r] = cmp.Or(s.repeats[r], new(format.Repeats))
		r.Warnings = append(r.Warnings, s.repeats[r].Add(path, r.Outputs[len(r.Outputs)-1])...)
	}
}

// savedNames says what each benchmark of a file goes by. Several of one program
// go under the program's name, as in osu/osu_bw.
func savedNames(out format.Output) map[string]string {
	names, count := make(map[string]string), make(map[string]int)
	for _, rec := range out.Records {
		if names[rec.Test] == "" {
			names[rec.Test] = rec.Test
			count[result.Family(rec.Test)]++
		}
	}
	for benchmark := range names {
		if family := result.Family(benchmark); family != "" && count[family] > 1 && out.Format != format.Own {
			names[benchmark] = family
		}
	}
	return names
}

// runsProgram finds the one test whose command names a benchmark, such as ib_write_bw or tag_lat.
func (s *Saved) runsProgram(benchmark string) string {
	var names []string
	for _, test := range s.suite.Tests {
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

// testAt finds what the suite demands of a test at a size, if anything.
func (s *Saved) testAt(name string, size record.Size) *suite.Test {
	found := &suite.Test{Name: name, Threshold: s.suite.Threshold}
	for _, test := range s.suite.Tests {
		if test.Name == name && (found.Where == "" || slices.Contains(test.Sizes, size)) {
			found = test
		}
	}
	return found
}

// readingOf gives the one reading of a test on a CPU, however many files feed it.
// Output that names no CPU goes with any.
func (s *Saved) readingOf(test *suite.Test, cpu string) *Reading {
	i := slices.IndexFunc(s.targets, func(t *Target) bool {
		sameCPU := cpu == "" || s.cpus[t] == "" || s.cpus[t] == cpu
		return t.Test.Name == test.Name && t.Test.Where == test.Where && s.readings[t].Failure == nil && sameCPU
	})
	if i < 0 {
		i = len(s.targets)
		s.add(test, Reading{})
	}
	t := s.targets[i]
	s.cpus[t] = cmp.Or(s.cpus[t], cpu)
	return s.readings[t]
}

func (s *Saved) add(test *suite.Test, r Reading) *Target {
	t := &Target{Binding: s.setting.Default, Test: test}
	s.targets, s.readings[t] = append(s.targets, t), &r
	return t
}
