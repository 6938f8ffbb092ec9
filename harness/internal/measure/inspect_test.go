package measure

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

func TestAnInspectionIsSlicedAsTheGatesLaunchIs(t *testing.T) {
	runner, err := NewRunner("", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	engine := &catalog.Params{Test: "am_lat", Transport: "tcp", Duration: 4 * time.Millisecond}
	targets, err := runner.Targets(t.Context(), []*suite.Test{{Name: "tcp", Engine: engine, Timeout: time.Minute}})
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(testenv.Bin(t, catalog.Program)))
	build := Build{Role: Candidate}
	gated := runner.Launch(t.Context(), targets, build)[0][0]
	if gated.Failure != nil {
		t.Fatal(gated.Failure)
	}
	inspection, failure := targets[0].Inspect(t.Context(), build, Hook{EngineMessages: 120})
	if failure != nil {
		t.Fatal(failure)
	}
	got := inspection.Records[0].Launch
	if got.Method != gated.Method || len(got.Slices) != 12 {
		t.Errorf("got method %d in %d slices, want the gate's method %d in 12", got.Method, len(got.Slices), gated.Method)
	}
	if inspection.Messages != 120 {
		t.Errorf("it sent %d messages, want 120", inspection.Messages)
	}
}
