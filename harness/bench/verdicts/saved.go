package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
)

// slowdown gives the factor by which the time of each of a sweep's n sizes grows.
type slowdown func(i, n int) float64

func unchanged(int, int) float64 { return 1 }

func allDoubled(int, int) float64 { return 2 }

func middleBand(i, n int) float64 {
	if i >= n/2-2 && i < n/2+2 {
		return 1.5
	}
	return 1
}

// write saves the sweep in OSU's layout, and gives the file's path.
func (s loggedSweep) write(by slowdown) string {
	text := "# OSU MPI Latency Test v5.8\n# Size Latency (us)\n"
	if s.bandwidth {
		text = "# OSU MPI Bandwidth Test v5.8\n# Size Bandwidth (MB/s)\n"
	}
	for i, figure := range s.figures {
		factor := by(i, len(s.figures))
		if s.bandwidth {
			factor = 1 / factor
		}
		text += fmt.Sprintf("%d %.2f\n", s.sizes[i], figure*factor)
	}
	path := filepath.Join(scratch, "sweep.log")
	check(os.WriteFile(path, []byte(text), 0o644))
	return path
}

// storeSweeps makes a store of a baseline and some recorded runs, and gives its path.
func storeSweeps(ctx context.Context, baseline loggedSweep, recorded []loggedSweep) string {
	dir := filepath.Join(scratch, "store")
	check(os.RemoveAll(dir))
	check(os.Mkdir(dir, 0o755))
	db := filepath.Join(dir, "baselines.db")
	add := func(run loggedSweep, args ...string) {
		cmd := exec.CommandContext(ctx, "wiregauge", append(args, "--db", db, "--results", run.write(unchanged))...)
		cmd.Dir = scratch
		if said, err := cmd.CombinedOutput(); err != nil {
			check(fmt.Errorf("%v: %w\n%s", cmd, err, said))
		}
	}
	add(baseline, "baseline", "refresh", "--reason", "first")
	for _, run := range recorded {
		add(run, "baseline", "record")
	}
	return db
}

// sweepScore counts checks by their exit status.
type sweepScore struct{ unchanged, doubled, band [4]int }

func (s *sweepScore) add(ctx context.Context, db string, run loggedSweep) {
	exit := func(by slowdown) int {
		return runCheck(ctx, scratch, "--db", db, "--results", run.write(by)).ExitCode()
	}
	s.unchanged[exit(unchanged)]++
	s.doubled[exit(allDoubled)]++
	s.band[exit(middleBand)]++
}

func (s *sweepScore) checks() int { return s.unchanged[0] + s.unchanged[1] + s.unchanged[3] }

// score checks each later run of a group against the first: alone, and with the
// group's other runs recorded.
func (s *sweepSet) score(ctx context.Context) (alone, withRuns sweepScore) {
	for _, group := range s.groups {
		baseline, later := group[0], group[1:]
		db := storeSweeps(ctx, baseline, nil)
		for _, run := range later {
			alone.add(ctx, db, run)
		}
		for i, run := range later {
			others := slices.Concat(later[:i], later[i+1:])
			withRuns.add(ctx, storeSweeps(ctx, baseline, others), run)
		}
	}
	return alone, withRuns
}

// savedLogs judges real repeats of unchanged benchmarks, as they are and slowed.
func savedLogs(ctx context.Context) {
	if *study == "" {
		fmt.Println("\nsaved logs: not run: see --study")
		return
	}
	fmt.Println("\nsaved logs of unchanged benchmarks")
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "  set\trecorded runs\tchecks\texit 0\texit 1\texit 3\tdoubled: exit 1\t4 sizes 50% slower: exit 1")
	var aimed sweepScore
	for _, set := range readStudy(ctx) {
		line := func(recorded string, s sweepScore) {
			fmt.Fprintf(w, "  %s\t%s\t%d\t%d\t%d\t%d\t%d\t%d\n", set.name, recorded, s.checks(),
				s.unchanged[0], s.unchanged[1], s.unchanged[3], s.doubled[1], s.band[1])
		}
		alone, withRuns := set.score(ctx)
		line("none", alone)
		line("up to 3", withRuns)
		if set.name == targetSet {
			aimed = alone
		}
	}
	check(w.Flush())
	n := aimed.checks()
	red, green, caught := aimed.unchanged[1], aimed.unchanged[0], aimed.doubled[1]
	printTarget("osu_allreduce, with no recorded runs",
		fmt.Sprintf("unchanged: exit 1 %v, exit 0 %v; doubled: exit 1 %v", rate{red, n}, rate{green, n}, rate{caught, n}),
		"in 102, at most 5, at least 82 and at least 95", 102*red <= 5*n && 102*green >= 82*n && 102*caught >= 95*n)
}
