package measure

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

func TestAnInspectionIsNarrowedUntilThatFails(t *testing.T) {
	program := filepath.Join(t.TempDir(), "osu_latency")
	const script = `#!/bin/sh
printf '# OSU MPI Latency Test v7.4\n# Size      Avg Latency(us)\n'
case "$*,$FAULT" in
"-m 16:16 -i 500,") echo 16 2.00 ;;
-m*,status) exit 1 ;;
-m*) echo 8 1.00 ;;
*) echo 8 1.00; echo 16 2.00 ;;
esac`
	if err := os.WriteFile(program, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	runner, err := NewRunner("", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	targets, err := runner.Targets(t.Context(), []*suite.Test{{Name: "osu", Command: []string{program}, Timeout: time.Minute}})
	if err != nil {
		t.Fatal(err)
	}
	whole, failure := targets[0].Inspect(t.Context(), Build{}, Hook{})
	if failure != nil {
		t.Fatal(failure)
	}
	for _, fault := range []string{"status", "size"} {
		target := targets[0].Narrowed(whole.Records[1:])
		for i, step := range []struct {
			fault string
			rows  int
		}{{"", 1}, {fault, 2}, {"", 2}} {
			got, failure := target.Inspect(t.Context(), Build{}, Hook{Env: []string{"FAULT=" + step.fault}, EngineMessages: 1000})
			if failure != nil || len(got.Records) != step.rows || got.Messages != 0 {
				t.Errorf("%s, launch %d: got %d rows and %d messages (%v), want %d rows", fault, i+1, len(got.Records), got.Messages, failure, step.rows)
			}
		}
	}
}
