package main

import (
	"debug/elf"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// project is a library's repository.
type project struct {
	library
	dir string // holds the repository, the bench's own builds and the reports
	// shift is part of the base, and puts the hot function where it is fastest. In its
	// place, worstShift puts it where it is slowest.
	shift, worstShift edit
}

func (p *project) repository() string { return filepath.Join(p.dir, "repository") }

// write makes the working tree the base with some edits.
func (p *project) write(edits ...edit) error {
	source := p.source
	if !slices.Contains(edits, p.worstShift) {
		edits = append(edits, p.shift)
	}
	for _, e := range edits {
		if !strings.Contains(source, e.old) {
			return fmt.Errorf("the source has no %q", e.old)
		}
		source = strings.Replace(source, e.old, e.text, 1)
	}
	if err := os.MkdirAll(p.repository(), 0o755); err != nil {
		return err
	}
	for _, file := range txtar.Parse([]byte(source)).Files {
		if err := os.WriteFile(filepath.Join(p.repository(), file.Name), file.Data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// install builds the base with some edits, without wiregauge, and gives the prefix.
func (p *project) install(build string, edits ...edit) (prefix string, err error) {
	if prefix, err = os.MkdirTemp(p.dir, "prefix-"); err != nil {
		return "", err
	}
	if err := p.write(edits...); err != nil {
		return "", err
	}
	_, err = command(p.repository(), "sh", "-ec", strings.ReplaceAll(build, "{prefix}", prefix))
	return prefix, err
}

// commitBase tries the places in a cache line that the hot function can have, and commits
// the fastest. From a slow one no move would hurt, and the bench would show nothing. It
// gives the base's prefix, and how much slower the slowest place is.
func (p *project) commitBase() (base string, spread float64, err error) {
	var prefixes []string
	var shifts []edit
	seen := make(map[uint64]bool)
	for n := range 8 {
		p.shift = p.harmless[0].times(n, 32)
		p.shift.old = inBase
		prefix, err := p.install(p.build)
		if err != nil {
			return "", 0, err
		}
		address, err := p.hotAddress(prefix)
		if err != nil {
			return "", 0, err
		}
		if !seen[address%64] {
			seen[address%64], prefixes, shifts = true, append(prefixes, prefix), append(shifts, p.shift)
		}
	}
	times, err := quietTimes(prefixes...)
	if err != nil {
		return "", 0, err
	}
	fastest := slices.Index(times, slices.Min(times))
	p.shift, p.worstShift = shifts[fastest], shifts[slices.Index(times, slices.Max(times))]
	if err := p.write(); err != nil {
		return "", 0, err
	}
	_, err = command(p.repository(), "sh", "-ec", "git init -q; git add .; git -c user.name=bench -c user.email=bench@example.com commit -qm base")
	return prefixes[fastest], slices.Max(times)/slices.Min(times) - 1, err
}

// calibrate finds the amount of work that makes a slowdown about 10%, and gives its size.
func (p *project) calibrate(s slowdown, pinnedBase string) (e edit, size float64, err error) {
	const wanted, near, tries = 0.10, 0.015, 4
	amount := s.usual
	for range tries {
		e = s.of(amount)
		slower, err := p.install(p.pinned, e)
		if err != nil {
			return e, 0, err
		}
		times, err := quietTimes(pinnedBase, slower)
		if err != nil {
			return e, 0, err
		}
		size = times[1]/times[0] - 1
		next := int(math.Round(float64(amount) * wanted / max(size, wanted/2)))
		next = min(max(next, 1), mostTimes*s.usual)
		if math.Abs(size-wanted) <= near || next == amount {
			break
		}
		amount = next
	}
	return e, size, nil
}

func (p *project) hotAddress(prefix string) (uint64, error) {
	f, err := elf.Open(filepath.Join(prefix, p.file))
	if err != nil {
		return 0, err
	}
	defer f.Close()
	all, _ := f.Symbols()
	i := slices.IndexFunc(all, func(s elf.Symbol) bool { return s.Name == p.hot })
	if i < 0 {
		return 0, fmt.Errorf("%s has no %s", p.file, p.hot)
	}
	return all[i].Value, nil
}

var nanoseconds = regexp.MustCompile(`([\d.]+) ns/op`)

// quietTimes launches some builds in turns. It gives each one's lowest decile, which is
// its time while nothing else disturbs the machine.
func quietTimes(prefixes ...string) ([]float64, error) {
	const rounds = 60
	all := make([][]float64, len(prefixes))
	for range rounds {
		for i, prefix := range prefixes {
			out, err := command(prefix, "./bench", "-test.run=^$", "-test.bench=.", "-test.benchtime=20000x")
			figure := nanoseconds.FindStringSubmatch(out)
			if err != nil || figure == nil {
				return nil, errors.Join(fmt.Errorf("the benchmark printed %q", out), err)
			}
			took, _ := strconv.ParseFloat(figure[1], 64)
			all[i] = append(all[i], took)
		}
	}
	times := make([]float64, len(prefixes))
	for i := range times {
		slices.Sort(all[i])
		times[i] = all[i][rounds/10]
	}
	return times, nil
}

func command(dir, program string, args ...string) (output string, err error) {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, out)
	}
	return string(out), err
}
