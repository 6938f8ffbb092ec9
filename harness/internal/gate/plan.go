package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// plan makes a job of each target that the filter may choose a case from.
func (s *session) plan(ctx context.Context) (targets []*measure.Target, err error) {
	for _, test := range s.chosenTests() {
		switch {
		case test.Engine == nil && test.Command == nil:
			return nil, fmt.Errorf("%s: a test needs engine: or command:, unless it is only for --results", test.Where)
		case test.Uses(suite.Prefix) && s.Candidate == "":
			return nil, fmt.Errorf("%s: the test uses {prefix}; name the build with --candidate PREFIX", test.Where)
		}
		all, err := s.runner.Targets(ctx, test)
		if err != nil {
			return nil, err
		}
		for _, target := range all {
			j := s.newJob(target)
			if !j.chosen() && !j.mayHaveRows() {
				continue
			}
			s.jobs, targets = append(s.jobs, j), append(targets, target)
		}
	}
	return targets, nil
}

// chosenTests leaves out the tests that the filter plainly does not mean. If
// it means none by name, it may be after a row, and every command is tried.
func (s *session) chosenTests() []*suite.Test {
	var named, commands []*suite.Test
	for _, test := range s.Suite.Tests {
		chosen := slices.ContainsFunc(test.IDs(), func(id string) bool { return s.Filter.Matches(test.Name, id) })
		if chosen || s.Filter.Reaches(test.Name) {
			named = append(named, test)
		}
		if test.Command != nil {
			commands = append(commands, test)
		}
	}
	if named == nil && !strings.HasPrefix(s.Filter.String(), "^") {
		return commands
	}
	return named
}

func (s *session) nothingChosen() error {
	if s.Filter == nil {
		return errors.New("there is no case to judge")
	}
	var ids []string
	for _, test := range s.Suite.Tests {
		ids = append(ids, test.IDs()...)
	}
	for _, j := range s.jobs {
		ids = slices.Concat(j.passedOver, ids)
	}
	return fmt.Errorf("--filter %q matches no case; ids look like %q", s.Filter, ids[:min(len(ids), 3)])
}
