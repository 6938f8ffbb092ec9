package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// The commands are those of saved/EXPECTED.tsv. The exit status is their last one's.
func TestSavedLogsThroughTheStore(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "git", "git")
	table, err := os.ReadFile(testenv.Data(t, "saved", "EXPECTED.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	commands := make(map[string]string)
	for row := range strings.Lines(string(table)) {
		cells := strings.Split(row, "\t")
		commands[cells[0]] = cells[1]
	}
	for file, want := range map[string]struct {
		exit   int
		prints []string
	}{
		"03-main-rewritten.txt":        {1, []string{`FAIL .* 200 ns -> 330 ns`, `baseline version 2 of main`, `main no longer has its commit`}},
		"04-history-backfill.txt":      {0, []string{`step, 50% worse`, `commits c4\.\.c5:`}},
		"05-recorded-twice.txt":        {0, []string{`(?s)(has these figures already.*){2}`, `Inconclusive: 1 inconclusive`, `same-node +2 `}},
		"06-unlike-adapters-red.txt":   {0, []string{`unlike kinds, such as mlx5_\d at 4\d\.\d GB/s and mlx5_8 at 12.2 GB/s`, `\[mlx5_8\] +bandwidth +12.2 GB/s +12.2 GB/s`}},
		"07-unlike-pairs-blind.txt":    {1, []string{`FAIL .*\[gpu0-gpu1\]`, `FAIL .*\[gpu1-gpu0\]`, `2 regression, 10 pass`}},
		"13-saved-on-other-cpu.txt":    {3, []string{`no-baseline .* from AMD EPYC 9V74 .* from AMD EPYC 7763`}},
		"15-history-spike.txt":         {0, []string{`step, 30% worse`, `(?s)LAUNCHES +NOTE\n([^\n]*\n){6}[^\n]*by here`}},
		"19-history-step-in-noise.txt": {0, []string{`step, 1[12]% worse`, `(?s)LAUNCHES +NOTE\n([^\n]*\n){20,22}[^\n]*by here`}},
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			env := []string{
				"PATH=" + filepath.Dir(testenv.Bin(t, "wiregauge")) + ":" + os.Getenv("PATH"), "F=" + testenv.Data(t, "saved", file), "HOME=" + dir,
			}
			const start = `git init -q -b main; git config user.name test; git config user.email test@example.com; git commit -q --allow-empty -m first; `
			run := func(script string) testenv.Outcome {
				return testenv.Run(t, dir, nil, append(append([]string{"env", "-i"}, env...), "sh", "-c", script)...)
			}
			out := run(start + commands[file])
			printed := out.Stdout + out.Stderr
			for tag := range strings.Lines(run(`git tag --format='%(objectname:short=12) %(refname:short)'`).Stdout) {
				id, name, _ := strings.Cut(strings.TrimSpace(tag), " ")
				printed = strings.ReplaceAll(printed, id, name)
			}
			if out.Code != want.exit {
				t.Errorf("want exit %d, got %v", want.exit, out)
			}
			for _, pattern := range want.prints {
				if !regexp.MustCompile(pattern).MatchString(printed) {
					t.Errorf("no match for %s in:\n%s", pattern, printed)
				}
			}
		})
	}
}
