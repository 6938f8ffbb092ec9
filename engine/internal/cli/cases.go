package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
)

const maxCases = 20_000

// testCase is a test at one size, after one line of each batch file.
type testCase struct {
	spec
	names []string // of those lines
	where string   // the last of them, as file:line
}

// cases gives the cross product of the batch files and the sizes.
func (s *settings) cases() ([]testCase, error) {
	if s.batches == nil {
		s.batches = sync.OnceValues(func() ([][]batchLine, error) { return readBatches(s.batchFiles) })
	}
	batches, err := s.batches()
	if err != nil {
		return nil, usageError{err}
	}
	cases := []testCase{{spec: s.spec}}
	for _, lines := range batches {
		if cases, err = cross(cases, lines); err != nil {
			return nil, usageError{err}
		}
	}
	if len(s.caseLines) > 0 {
		if cases, err = cross(cases, s.caseLines); err != nil {
			return nil, usageError{err}
		}
	}
	if cases, err = sweep(cases); err != nil {
		return nil, err
	}
	return cases, check(cases)
}

func tooManyCases() error {
	return usagef("the batch files and sizes make more than %d cases; split them into several runs", maxCases)
}

func cross(cases []testCase, lines []batchLine) ([]testCase, error) {
	if len(cases)*len(lines) > maxCases {
		return nil, tooManyCases()
	}
	var product []testCase
	for _, parent := range cases {
		for _, line := range lines {
			c := testCase{parent.spec, append(slices.Clone(parent.names), line.name), line.where}
			if err := c.apply(line.args); err != nil {
				return nil, fmt.Errorf("%s: %w", line.where, err)
			}
			product = append(product, c)
		}
	}
	return product, nil
}

func sweep(cases []testCase) ([]testCase, error) {
	var swept []testCase
	for _, c := range cases {
		if len(c.sizes) == 0 {
			swept = append(swept, c)
		}
		for _, size := range c.sizes {
			c.test.Size, c.test.Pieces = size, nil
			swept = append(swept, c)
		}
		if len(swept) > maxCases {
			return nil, tooManyCases()
		}
	}
	return swept, nil
}

// check finds mistakes before anything is started. A product may well hold
// combinations that cannot run, which are skipped later; it is a mistake only if
// none can, or if a test does not exist.
func check(cases []testCase) error {
	var first error
	runnable := false
	for _, c := range cases {
		err := c.test.Check()
		if err == nil || c.lacking != "" {
			runnable = true
			continue
		}
		if c.where != "" {
			err = fmt.Errorf("%s: %w", c.where, err)
		}
		if _, exists := kindOf(c.test.Name); !exists {
			return err
		}
		if first == nil {
			first = err
		}
	}
	if runnable {
		return nil
	}
	return first
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "/")
}

func (c testCase) row() string { return strings.Join(c.names, "/") }

// labels tells the case from the others of its run.
func (c testCase) labels(withSize bool) []string {
	if withSize {
		return append(slices.Clone(c.names), record.Bytes(c.test.Bytes()).Digits())
	}
	return c.names
}

func (c testCase) title() string {
	if labels := c.labels(len(c.sizes) > 0); len(labels) > 0 {
		return strings.Join(labels, "/")
	}
	return c.test.Name
}

func (c testCase) blame(err error) error { return fmt.Errorf("%s: %w", c.title(), err) }

// without gives the record of a case that has no figure.
func (c testCase) without(status record.Status, reason string) []record.Record {
	kind, _ := kindOf(c.test.Name)
	if c.test.Count {
		kind.Metric = catalog.Instructions
	}
	return []record.Record{{
		Format: record.Format, Test: c.test.Name, Row: c.row(), Size: c.test.RecordSize(),
		Metric: kind.Metric, Unit: cmp.Or(record.UnitOf(kind.Metric), record.Count), Primary: true, Status: status, Reason: reason,
	}}
}
