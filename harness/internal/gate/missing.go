package gate

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/naming"
	"github.com/wiregauge/wiregauge/harness/internal/pair"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// prefixPath finds the files of a build that a command names, even inside a shell's script.
var prefixPath = regexp.MustCompile(`(?i)\{prefix\}/[\w./+{}-]+`)

// absentProgram gives the file of the build whose absence made a launch fail, or
// "". A failure counts only if it names that file, so a crash never does.
func (j *job) absentProgram(prefix string, f *pair.Failure) string {
	if f == nil || f.Kind != pair.NotStarted && f.Kind != pair.Exited {
		return ""
	}
	named := prefixPath.FindAllString(strings.Join(slices.Concat(j.Test.Command, j.Test.Server), " "), -1)
	for _, path := range suite.Expand(named, map[string]string{suite.Prefix: prefix, suite.Size: j.Size.Digits()}) {
		if _, err := os.Lstat(path); os.IsNotExist(err) && strings.Contains(f.Reason+f.Output, path) {
			return strings.TrimPrefix(filepath.Clean(path), prefix+"/")
		}
	}
	return ""
}

const tooOld = "the target gained this benchmark after this branch left it; rebase to have it measured"

// endUnbuilt ends a job whose benchmark is not in the candidate, and reports
// whether it is one. The target branch's suite may be newer than both builds.
func (j *job) endUnbuilt(ours, theirs *pair.Failure) bool {
	s := j.session
	absent := j.absentProgram(s.Candidate, ours)
	exited := func(f *pair.Failure) bool { return f != nil && f.Kind == pair.Exited }
	switch {
	case j.steps > 0:
		return false
	case slices.Contains(s.NewerTests, j.Test.Name) && (absent != "" && !s.paired || exited(ours) && exited(theirs)):
		j.end(result.NoBaseline, tooOld, "")
	case absent == "":
		return false
	case s.paired && j.absentProgram(s.Base, theirs) == absent:
		j.end(result.NoBaseline, "neither build has "+absent+" yet; if they should, check its path in the suite", "")
	default:
		j.end(result.Error, j.failed(measure.Candidate, ours), ours.Output)
		j.cases[0].Missing = true
	}
	return true
}

// noteUnsaved adds the suite's cases that no saved output has.
func (s *session) noteUnsaved() {
	type sized struct {
		test string
		size record.Size
	}
	failed, present := make(map[string]bool), make(map[sized]bool)
	for _, j := range s.jobs {
		failed[j.Test.Name] = failed[j.Test.Name] || j.ended
		for _, c := range j.cases {
			present[sized{c.Test, c.Size}], present[sized{test: c.Test}] = true, true
		}
	}
	for _, test := range s.Suite.Tests {
		sizes := test.Sizes
		if sizes == nil {
			sizes = []record.Size{{}}
		}
		for _, size := range sizes {
			target := s.savedTarget(test.Name, size)
			target.Size = size
			if j := s.newJob(target); j.chosen() && !failed[test.Name] && !present[sized{test.Name, size}] {
				j.end(result.Skipped, "the suite has this case, but no --results file does", "")
				s.jobs = append(s.jobs, j)
			}
		}
	}
}

// addAbsent shows the cases that have a baseline but gave no result, so that
// none drops out of the gate unseen.
func (ch *checker) addAbsent(run *result.Run, baselines *naming.Finder) {
	type name struct{ id, metric string }
	present := make(map[name]bool)
	var unmeasured []result.Case // those that have already said why they have no result
	for _, c := range run.Cases {
		present[name{c.ID, c.Metric}] = true
		if len(c.Samples) == 0 && c.Row == "" && c.Verdict != result.Pass {
			unmeasured = append(unmeasured, c)
		}
	}
	for _, key := range ch.keys {
		explained := slices.ContainsFunc(unmeasured, func(c result.Case) bool {
			return strings.HasPrefix(key.ID+"/", c.Test+"/") && (!c.Size.Known() || strings.HasSuffix(key.ID, "/"+c.Size.Digits()))
		})
		if present[name{key.ID, key.Metric}] || baselines.Taken(key) || explained || !ch.Filter.Matches(ch.testOf(key.ID), key.ID) {
			continue
		}
		present[name{key.ID, key.Metric}] = true
		run.Cases = append(run.Cases, result.Case{
			Key: key, Test: key.ID, Unit: record.UnitOf(key.Metric), Verdict: result.Skipped, Compared: result.ByStored,
			Reason: "has a baseline, but this run gave no result for it; if it is gone for good, see 'wiregauge baseline retire' or 'rename'",
		})
	}
}

// testOf gives the name of the suite's test that an id belongs to, or else the id.
func (ch *checker) testOf(id string) string {
	for _, test := range ch.Suite.Tests {
		if strings.HasPrefix(id, test.Name+"/") {
			return test.Name
		}
	}
	return id
}

// require applies --require-all and --require-baseline to a case.
func (ch *checker) require(c *result.Case) {
	if c.Verdict == result.NoBaseline && c.Reason != tooOld && ch.needsBaseline(c.ID) {
		c.Verdict, c.Reason = result.Error, "--require-baseline: "+c.Reason
	}
	if c.Missing = c.Missing || c.Verdict == result.Skipped; !c.Missing {
		return
	}
	switch c.Excuse = ch.waiver(c.ID); {
	case c.Excuse != nil:
		c.Verdict = result.Skipped
	case ch.store != nil && ch.store.Retired(c.ID):
		c.Verdict, c.Reason = result.Skipped, "retired: "+c.Reason
	case ch.RequireAll && c.Verdict == result.Skipped:
		c.Verdict, c.Reason = result.Error, "--require-all: "+c.Reason
	}
}
