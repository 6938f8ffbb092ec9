// Package reference is the former name of package lookup.
package reference

import (
	"context"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store/lookup"
)

// Set is lookup.Baselines with result's own Key.
type Set struct{ *lookup.Baselines }

// Open is lookup.Open.
func Open(ctx context.Context, db string, src result.Source) (*Set, error) {
	b, err := lookup.Open(ctx, db, src)
	return &Set{b}, err
}

// Lookup accepts a baseline in any unit.
func (s *Set) Lookup(key result.Key) (result.Stored, error) {
	return s.Baselines.Lookup(record.Key(key), record.Metric{})
}

// Keys is lookup's.
func (s *Set) Keys(class string) (keys []result.Key, err error) {
	found, err := s.Baselines.Keys(class)
	for _, key := range found {
		keys = append(keys, result.Key(key))
	}
	return keys, err
}

// Change is result.Change.
func Change(old, now float64, unit string) float64 {
	change, _ := result.Change(record.NewMetric("", unit, ""), old, now)
	return change
}
