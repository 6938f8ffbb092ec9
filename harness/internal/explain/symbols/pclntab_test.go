package symbols_test

import (
	"os"
	"runtime"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
)

// 'go test' strips this very program.
func TestAStrippedGoProgramHasFunctionsAndLines(t *testing.T) {
	pc, file, line, _ := runtime.Caller(0)
	maps, err := os.Open("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	defer maps.Close()
	code, err := profile.ParseProcMaps(maps)
	if err != nil {
		t.Fatal(err)
	}
	program := code[0]
	var table symbols.Table
	defer table.Close()
	frame := table.Stacks(&observe.Observation{
		Files:  []observe.File{{Path: program.File, BuildID: provenance.BuildID(program.File)}},
		Stacks: []observe.Stack{{Chain: []observe.Address{{Offset: uint64(pc) - program.Start + program.Offset}}}},
	})[0][0]
	if frame.Name != runtime.FuncForPC(pc).Name() || frame.Line() != (symbols.Line{File: file, Number: line}) {
		t.Errorf("got %s at %+v, want this test at line %d", frame.Name, frame.Line(), line)
	}
}
