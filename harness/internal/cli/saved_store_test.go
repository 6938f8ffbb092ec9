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
		"01-go-unit-direction.txt":        {1, []string{`FAIL .* 48000 qps -> 24000 qps`}},
		"02-gbench-counter-direction.txt": {1, []string{`FAIL .* GB/s +41 -> 20.5`}},
		"08-hyperfine-parameters.txt":     {1, []string{`FAIL .*/mtu=9000 .* 300 ms -> 450 ms`, `1 regression, 2 pass`}},
		"09-go-config-lines.txt":          {1, []string{`FAIL .*/transport=shm .* 300 ns -> 900 ns`, `1 regression, 2 pass`}},
		"10-gbench-two-programs.txt":      {1, []string{`FAIL .*/program=shm_bench .* 300 ns -> 900 ns`, `1 regression, 1 pass`}},
		"11-two-files-pooled.txt":         {0, []string{`a.log and b.log are pooled .* 1.50 us and 9.50 us`, `a.log and b.log are pooled .* 4.50 us and 9.50 us`}},
		"12-ctest-failure.txt":            {3, []string{`:15: the run failed: .*\*\*\*Exception: SegFault`}},
		// The case that had the baseline is gone, which is an error of its own.
		"14-go-name-ends-in-number.txt": {3, []string{`no-baseline +gobench/BenchmarkSend/size-65536`, `ERROR +gobench/BenchmarkSend/size-512 `}},
		"16-json-line-in-log.txt":       {0, []string{`"size":8,.*"value":0.00000162,`, `"size":4194304,.*"value":0.0003524,`}},
		"17-imb-size-too-big.txt":       {0, []string{`/524288 +latency +301 ms +301 ms`, `/1048576 +latency +604 ms +604 ms`, `left out .* from 2 MiB on`}},
		"18-go-without-pass.txt":        {0, []string{`"value":7.76e-7,`, `"value":6.73e-7,`, `"value":0.000002199,`}},
		"23-nvbandwidth-waived.txt":     {0, []string{`^[^\n]*"value":20000000000,"primary":true}\n[^\n]*"value":25000000000,"primary":true}\n$`}},
		"24-go-row-after-text.txt":      {0, []string{`"BenchmarkOpen".*"value":0.0000041,`, `"BenchmarkEcho".*"value":0.000061,`}},
		"03-main-rewritten.txt":         {1, []string{`FAIL .* 200 ns -> 330 ns`, `baseline version 2 of main`, `main no longer has its commit`}},
		"04-history-backfill.txt":       {0, []string{`step, 50% slower`, `commits c4\.\.c5,`}},
		"05-recorded-twice.txt":         {0, []string{`(?s)(has these figures already.*){2}`, `Inconclusive: 1 inconclusive`, `same-node +2 `}},
		"06-unlike-adapters-red.txt":    {0, []string{`unlike kinds, such as mlx5_\d at 4\d\.\d GB/s and mlx5_8 at 12.2 GB/s`, `\[mlx5_8\] +bandwidth +12.2 GB/s +12.2 GB/s`}},
		"07-unlike-pairs-blind.txt":     {1, []string{`FAIL .*\[gpu0-gpu1\]`, `FAIL .*\[gpu1-gpu0\]`, `2 regressions, 10 pass`}},
		"13-saved-on-other-cpu.txt":     {3, []string{`no-baseline .* from AMD EPYC 9V74 .* from AMD EPYC 7763`}},
		"15-history-spike.txt":          {0, []string{`step, 30% slower`, `(?s)LAUNCHES +NOTE\n([^\n]*\n){6}[^\n]*by here`}},
		"19-history-step-in-noise.txt":  {0, []string{`step, 1[12]% slower`, `(?s)LAUNCHES +NOTE\n([^\n]*\n){20,22}[^\n]*by here`}},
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
