package main

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

var study = pflag.String("study", "", "the `DIR` of a clone of converged-computing/performance-study, whose OSU logs are judged")

const (
	studyCommit = "6f3df687c43df5c3a7b76a73e206481cbbd16457"
	// targetSet is the set of sweeps that has a target.
	targetSet = "osu_allreduce"
	// repeats is how often the study ran a job.
	repeats = 5
	// mixedFolder holds three unlike jobs under one name.
	mixedFolder = "experiments/aws/eks/gpu/size16/results/osu"
)

// loggedSweep is one real run of a benchmark over its sizes.
type loggedSweep struct {
	title     string
	bandwidth bool
	sizes     []int64
	figures   []float64
}

// sweepSet holds groups of runs. Those of a group repeat one job on one cluster.
type sweepSet struct {
	name   string
	groups [][]loggedSweep
}

// readStudy groups the study's runs. Most jobs left a file for each, and some one file for all.
func readStudy(ctx context.Context) (sets []*sweepSet) {
	type job struct{ set, name, title string }
	jobs, seen := make(map[job][]loggedSweep), make(map[string]bool)
	for _, name := range studyLogs(ctx) {
		text, err := os.ReadFile(filepath.Join(scratch, name))
		check(err)
		sweeps := sweepsIn(string(text))
		for _, s := range sweeps {
			// Some folders are copies of others.
			figures := fmt.Sprint(s.figures)
			if s.benchmark() == "" || seen[figures] || s.benchmark() == targetSet && path.Dir(name) == mixedFolder {
				continue
			}
			seen[figures] = true
			stem, _, _ := strings.Cut(path.Base(name), "iter")
			of := job{s.benchmark(), path.Join(path.Dir(name), stem), s.title}
			if slices.ContainsFunc(sweeps, func(other loggedSweep) bool { return other.title == s.title && !slices.Equal(other.figures, s.figures) }) {
				of.set, of.name = of.set+", from one file", name
			}
			jobs[of] = append(jobs[of], s)
		}
	}
	order := func(a, b job) int {
		return cmp.Or(cmp.Compare(a.set, b.set), cmp.Compare(a.name, b.name), cmp.Compare(a.title, b.title))
	}
	for _, of := range slices.SortedFunc(maps.Keys(jobs), order) {
		longest := slices.MaxFunc(jobs[of], func(a, b loggedSweep) int { return len(a.sizes) - len(b.sizes) })
		whole := slices.DeleteFunc(jobs[of], func(s loggedSweep) bool { return len(s.sizes) < len(longest.sizes) })
		if len(whole) < 2 {
			continue
		}
		if len(sets) == 0 || sets[len(sets)-1].name != of.set {
			sets = append(sets, &sweepSet{name: of.set})
		}
		set := sets[len(sets)-1]
		set.groups = append(set.groups, whole[:min(len(whole), repeats)])
	}
	return sets
}

// studyLogs unpacks the study's OSU logs into the scratch folder, and gives their names in order.
func studyLogs(ctx context.Context) (names []string) {
	dir, err := filepath.Abs(*study)
	check(err)
	shell(ctx, `git -C "$1" archive -o "$PWD/study.tar" "$2" 'experiments/*/results/*osu*.out'; tar -xf study.tar`, dir, studyCommit)
	check(fs.WalkDir(os.DirFS(scratch), "experiments", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

var sweepRow = regexp.MustCompile(`^\d+\s+[\d.]+\s*$`)

func sweepsIn(text string) (sweeps []loggedSweep) {
	for line := range strings.Lines(text) {
		if title, ok := strings.CutPrefix(line, "# OSU "); ok {
			sweeps = append(sweeps, loggedSweep{title: title, bandwidth: strings.Contains(title, "Bandwidth")})
		} else if sweeps != nil && sweepRow.MatchString(line) {
			var size int64
			var figure float64
			_, err := fmt.Sscan(line, &size, &figure)
			check(err)
			s := &sweeps[len(sweeps)-1]
			s.sizes, s.figures = append(s.sizes, size), append(s.figures, figure)
		}
	}
	return sweeps
}

func (s loggedSweep) benchmark() string {
	switch {
	case len(s.sizes) == 0:
		return ""
	case strings.Contains(s.title, "Allreduce"):
		return targetSet
	case s.bandwidth:
		return "osu_bw"
	case strings.Contains(s.title, "Latency"):
		return "osu_latency"
	}
	return ""
}
