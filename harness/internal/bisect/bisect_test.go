package bisect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/ci/testenv/gitrepo"
	"github.com/wiregauge/wiregauge/harness/internal/report"
)

// TestRealRepository builds and measures 30 commits of the example project.
// The 19th makes it 15% slower; the 15th and 16th, which the search meets
// first, crash and do not compile.
func TestRealRepository(t *testing.T) {
	repo := gitrepo.Frame(t)
	ids := []string{1: repo.Git("rev-parse", "HEAD")}
	const start = "int ends[2];"
	for n := 2; n <= 30; n++ {
		repo.Write("frame.h", repo.Read("frame.h")+fmt.Sprintf("#define FRAME_HAS_%d\n", n))
		switch n {
		case 15:
			repo.Replace("frame_bench.c", start, start+"exit(1);")
		case 16:
			repo.Replace("frame_bench.c", "exit(1);", "not C")
		case 17:
			repo.Replace("frame_bench.c", "not C", "")
		case 19:
			repo.SlowDown(16)
		}
		ids = append(ids, repo.Commit(fmt.Sprint("Change ", n)))
	}
	repo.Write("frame.c", "work in progress")
	before := repo.Fingerprint()
	bisect := func(code int, good, bad string, more ...string) string {
		t.Helper()
		out := testenv.Run(t, repo.Dir, nil, append([]string{
			testenv.Bin(t, "wiregauge"), "bisect", "--good", good, "--bad", bad, "--suite", "perf.yaml",
			"--build", "make install PREFIX={prefix}", "--filter", "65536",
		}, more...)...)
		if out.Code != code {
			t.Fatalf("want exit %d, got %v", code, out)
		}
		return out.Stderr + out.Stdout
	}

	reports := t.TempDir()
	got := bisect(0, ids[1], "main", "--out", reports)
	expectText(t, got, blames(ids[19])+" Change 19", "its parent "+ids[18][:12], "skipped "+ids[16][:12])
	saved, err := report.Load(reports)
	if err != nil || saved.Source.Commit != ids[19] || saved.Cases[0].Explanation == nil {
		t.Fatalf("the saved report does not explain the culprit: %+v, %v", saved, err)
	}
	expectText(t, got, saved.Cases[0].Explanation.Lines[0])

	expectText(t, bisect(3, ids[1], ids[18]), "Nothing to bisect")
	expectText(t, bisect(3, ids[16], "main"), "frame_bench.c", "must build and run")
	expectText(t, bisect(3, ids[1], ids[15]), "frame/latency/65536", "must build and run")
	expectText(t, bisect(2, "v9", "main"), `--good: "v9" is not a commit`)
	expectText(t, bisect(2, ids[1], "main", "--filter", "^nothing"), "matches no case")
	if diff := cmp.Diff(before, repo.Fingerprint()); diff != "" {
		t.Errorf("the checkout changed:\n%s", diff)
	}
}

// TestCountFromZero follows a count that never varies, past a commit whose submodule is gone.
func TestCountFromZero(t *testing.T) {
	repo := gitrepo.New(t)
	repo.Write("perf.yaml", "version: 1\ntests:\n  - {name: allocations, command: [cat, '{prefix}/figure']}\n")
	var ids []string
	for n, count := range []int{0, 0, 0, 0, 1, 5} {
		repo.Write("figure", fmt.Sprintf(`{"test": "send", "metric": "allocations", "unit": "count", "better": "lower", "value": %d}`, count))
		repo.Git("add", "--all")
		if n == 2 {
			repo.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",gone")
		}
		repo.Git("commit", "--quiet", "--allow-empty", "-m", fmt.Sprint("Change ", n))
		ids = append(ids, repo.Git("rev-parse", "HEAD"))
	}
	bisect := func(good, bad string) string {
		return testenv.Run(t, repo.Dir, nil, testenv.Bin(t, "wiregauge"), "bisect", "--good", good, "--bad", bad, "--suite", "perf.yaml", "--build", "cp figure {prefix}", "--no-explain").String()
	}
	expectText(t, bisect(ids[0], ids[5]), "exit 0", blames(ids[4]), "0 -> 1  up from zero\n", "only part of")
	expectText(t, bisect(ids[0], ids[4]), "exit 0", blames(ids[4]), "skipped "+ids[2][:12], "a submodule is missing")
	expectText(t, bisect(ids[0], ids[3]), "exit 3", "Nothing to bisect")
}

// TestAMergeIsExplained blames a merge of two branches that are harmless alone,
// so the deciding comparison is not the last that the search made.
func TestAMergeIsExplained(t *testing.T) {
	repo := gitrepo.New(t)
	repo.Write("perf.yaml", "version: 1\ntests:\n  - {name: allocations, command: [sh, '{prefix}/bench']}\n")
	repo.Write("bench", `count=0; [ ! -e "$0.left" ] || [ ! -e "$0.right" ] || count=5
echo '{"test": "send", "metric": "allocations", "unit": "count", "better": "lower", "value": '$count'}'`)
	good := repo.Commit("Start")
	repo.Git("checkout", "--quiet", "-b", "side")
	repo.Write("bench.right", "")
	repo.Commit("Right")
	repo.Git("checkout", "--quiet", "main")
	repo.Write("bench.left", "")
	repo.Commit("Left")
	repo.Git("merge", "--quiet", "--no-edit", "side")
	merge, reports := repo.Git("rev-parse", "HEAD"), t.TempDir()

	out := testenv.Run(t, repo.Dir, nil, testenv.Bin(t, "wiregauge"), "bisect", "--good", good, "--suite", "perf.yaml", "--build", "cp bench* {prefix}", "--out", reports)
	expectText(t, out.String(), "exit 0", blames(merge), "not found slower by itself")
	if saved, err := report.Load(reports); err != nil || saved.Source.Commit != merge || saved.Cases[0].Explanation == nil {
		t.Errorf("the saved report does not explain the merge: %v\n%v", err, out)
	}
}
