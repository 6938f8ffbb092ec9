package explain

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/wiregauge/wiregauge/harness/internal/explain/compare"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
)

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

func (s *study) saveProfiles(found compare.Comparison, per string) (saved result.Profiles) {
	if s.out == "" {
		return saved
	}
	// The case's place in the run keeps apart ids that differ only in punctuation.
	place := 1
	for &s.run.Cases[place-1] != s.c {
		place++
	}
	stem := filepath.Join(report.ProfileFolder, fmt.Sprintf("%d-%.100s", place, unsafeInName.ReplaceAllString(secret.Mask(s.c.ID), "_")))
	saved = result.Profiles{Base: stem + ".base.pb.gz", Candidate: stem + ".candidate.pb.gz"}
	for path, launches := range map[string][][]compare.Cost{saved.Base: found.Base, saved.Candidate: found.Candidate} {
		var file bytes.Buffer
		err := newProfile(launches, per).Write(&file)
		if err == nil {
			err = report.WriteFile(s.out, path, file.Bytes())
		}
		if err != nil {
			s.hint("The profiles could not be saved: %v.", err)
			return result.Profiles{}
		}
	}
	return saved
}

// newProfile averages the launches. Both builds' profiles stand for the same
// number of operations, so that pprof's -diff_base compares like with like.
func newProfile(launches [][]compare.Cost, per string) *profile.Profile {
	operations, comment := 1e6, "The time is that of a million "+per+"s."
	if per == perLaunch {
		operations, comment = 1, "The time is that of one launch."
	}
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}},
		PeriodType: &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}, DefaultSampleType: "cpu", Comments: []string{comment},
	}
	locations := make(map[symbols.Frame]*profile.Location)
	for _, cost := range slices.Concat(launches...) {
		sample := &profile.Sample{
			Value: []int64{int64(cost.Samples), int64(math.Round(cost.Seconds * 1e9 * operations / float64(len(launches))))},
			Label: map[string][]string{"end": {cost.End}},
		}
		// A frame for the kernel would top every list, and hide who called it.
		if cost.InKernel {
			sample.Label["in"] = []string{"kernel"}
		}
		for _, frame := range cost.Stack {
			if locations[frame] == nil {
				locations[frame] = newLocation(uint64(len(locations)+1), frame)
			}
			sample.Location = append(sample.Location, locations[frame])
		}
		p.Sample = append(p.Sample, sample)
	}
	// This merges equal samples, and lists the functions and files that they refer to.
	return p.Compact()
}

func newLocation(id uint64, frame symbols.Frame) *profile.Location {
	name, line := frame.Name, frame.Line()
	if name == symbols.Unnamed {
		name = "[" + frame.Library + "]"
	}
	function := &profile.Function{ID: id, Name: name, Filename: line.File}
	mapping := &profile.Mapping{ID: id, File: frame.File().Path, BuildID: frame.File().BuildID, HasFunctions: true}
	return &profile.Location{ID: id, Mapping: mapping, Line: []profile.Line{{Function: function, Line: int64(line.Number)}}}
}
