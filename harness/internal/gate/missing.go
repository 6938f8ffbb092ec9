package gate

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// prefixPath finds the files of a build that a command names, even inside a shell's script.
var prefixPath = regexp.MustCompile(`(?i)\{prefix\}/[\w./+{}-]+`)

// absentProgram gives the file of the build whose absence made a launch fail, or
// "". A failure counts only if it names that file, so a crash never does.
func (j *job) absentProgram(prefix string, f *proc.Failure) string {
	if f == nil || f.Kind != proc.NotStarted && f.Kind != proc.Exited {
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

// endUnbuilt ends a job whose benchmark is not in the candidate, and reports
// whether it is one. The target branch's suite may be newer than both builds.
func (j *job) endUnbuilt(ours, theirs *proc.Failure) bool {
	s := j.session
	absent := j.absentProgram(s.Candidate, ours)
	exited := func(f *proc.Failure) bool { return f != nil && f.Kind == proc.Exited }
	inNeither := absent != "" && s.paired && j.absentProgram(s.Base, theirs) == absent
	switch {
	case j.steps > 0:
		return false
	case slices.Contains(s.NewerTests, j.Test.Name) && (absent != "" && !s.paired || inNeither || exited(ours) && exited(theirs)):
		j.end(result.NoBaseline, "the target gained this benchmark after this branch left it; rebase to have it measured", "")
	case absent == "":
		return false
	case inNeither:
		j.end(result.Skipped, "neither build has "+absent+"; check its path in the suite", "")
		j.cases[0].Missing = !j.Test.Optional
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
				j.cases[0].Missing = !test.Optional || present[sized{test: test.Name}] // a test that ran has all its sizes, optional or not
				s.jobs = append(s.jobs, j)
			}
		}
	}
}
