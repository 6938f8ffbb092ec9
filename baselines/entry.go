// Package baselines keeps measured samples in an SQLite file, as a log that
// only grows.
//
// An entry of the log is either a version, which changes what is in force (new
// baselines, a rename, a mute, a rollback), or a recorded run, which only adds
// to the history. Nothing is overwritten: a rollback is one more entry, which
// names those that it undoes. Entries are ordered by time and known by an id
// that travels with them, so stores merge by union, in any order.
//
// The file uses SQLite's rollback journal and nothing but POSIX locks, which
// is what works on NFS. Every write is one transaction.
package baselines

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Kind says what an entry does.
type Kind string

// The kinds of entry.
const (
	Refresh   Kind = "refresh"   // its series become baselines
	Accept    Kind = "accept"    // the same, for cases chosen from an earlier run
	Record    Kind = "record"    // its series are history only
	Slow      Kind = "slow"      // its series show the branch slower than its baselines, which stay
	Recovered Kind = "recovered" // its series end that
	Rollback  Kind = "rollback"  // voids the entries in Undoes
	Rename    Kind = "rename"    // earlier series under Pattern now go by NewName
	Retire    Kind = "retire"    // earlier baselines under Pattern are out of force
	Mute      Kind = "mute"      // cases under Pattern are not enforced until Expires
	Unmute    Kind = "unmute"    // ends the mute of Pattern
)

// SetsBaselines reports whether the series of such an entry become baselines.
func (k Kind) SetsBaselines() bool { return k == Refresh || k == Accept }

// Entry is one item of the log.
type Entry struct {
	ID string
	// Version counts a store's entries from 1, in the order they reached it.
	// A recorded run has none.
	Version  int64
	Kind     Kind
	Time     time.Time
	Measured time.Time // when the run behind Series began
	Branch   string    // empty where it was not known
	Commit   string
	Author   string
	Reason   string
	Host     string
	Pattern  string
	NewName  string
	Expires  time.Time
	Undoes   []string // entry ids
	Series   []Series
}

// Key is what must match for two series to be comparable.
type Key = record.Key

// Series is the launches of one case in one run.
type Series struct {
	Key
	Unit    string
	Samples []record.Sample
	// Better may be empty where the unit implies it.
	Better record.Better
	// Experiment is what a saved log said of the run that the figures are from.
	Experiment string
	Outcome
}

// Outcome is what a run has left of a case besides its figures.
type Outcome struct {
	Build string // the id of the build that was measured, if that was kept
	// Finding and Change say how it compared with the baseline then in force.
	// The change is a fraction, and positive when worse.
	Finding Finding
	Change  float64
}

// Finding is empty unless a run was found to be no slower than its baseline, or to have none.
type Finding string

// The findings.
const (
	Same   Finding = "same"
	Better Finding = "better"
	New    Finding = "new"
)

// Kind gives the metric that the series is of.
func (s Series) Kind() record.Metric { return record.NewMetric(s.Metric, s.Unit, s.Better) }

// Compare orders entries in time. The id settles a tie, so that all stores
// agree.
func (e *Entry) Compare(o *Entry) int {
	return cmp.Or(e.Time.Compare(o.Time), cmp.Compare(e.ID, o.ID))
}

// Median gives the middle value of the series, which must have samples.
func (s Series) Median() float64 {
	values := make([]float64, len(s.Samples))
	for i := range s.Samples {
		values[i] = s.Samples[i].Value
	}
	slices.Sort(values)
	low, high := values[(len(values)-1)/2], values[len(values)/2]
	return low + (high-low)/2
}

// Undone gives the ids of the versions, listed oldest first, that a rollback
// among them has voided. A rollback that is itself undone voids nothing.
func Undone(versions []*Entry) map[string]bool {
	undone := make(map[string]bool)
	for _, v := range slices.Backward(versions) {
		if undone[v.ID] {
			continue
		}
		for _, id := range v.Undoes {
			undone[id] = true
		}
	}
	return undone
}

// Validate reports why a store would refuse the entry.
func (e *Entry) Validate() error {
	if err := e.validateKind(); err != nil {
		return err
	}
	for _, t := range []time.Time{e.Time, e.Measured, e.Expires} {
		if year := t.UTC().Year(); year < 1 || year > 9999 {
			return fmt.Errorf("the year %d is out of range", year)
		}
	}
	seen := make(map[Key]bool)
	for _, s := range e.Series {
		if err := s.validate(); err != nil {
			return fmt.Errorf("%s %s: %w", s.ID, s.Metric, err)
		}
		if seen[s.Key] {
			return fmt.Errorf("%s %s is there twice", s.ID, s.Metric)
		}
		seen[s.Key] = true
	}
	return nil
}

func (e *Entry) validateKind() error {
	var lacks string
	measures := e.Kind.SetsBaselines() || slices.Contains([]Kind{Record, Slow, Recovered}, e.Kind)
	switch {
	case !measures && !slices.Contains([]Kind{Rollback, Rename, Retire, Mute, Unmute}, e.Kind):
		return fmt.Errorf("%q is not a kind of entry", e.Kind)
	case !measures && len(e.Series) > 0:
		return fmt.Errorf("a %s holds no cases", e.Kind)
	case e.Kind != Rollback && len(e.Undoes) > 0:
		return fmt.Errorf("a %s undoes nothing", e.Kind)
	case measures && len(e.Series) == 0:
		lacks = "at least one case"
	case e.Kind == Rollback && len(e.Undoes) == 0:
		lacks = "the versions that it undoes"
	case !measures && e.Kind != Rollback && e.Pattern == "":
		lacks = "the cases that it applies to"
	case e.Kind == Rename && e.NewName == "":
		lacks = "a new name"
	case e.Kind == Mute && (e.Expires.IsZero() || strings.TrimSpace(e.Reason) == ""):
		lacks = "a reason and an expiry date"
	default:
		return nil
	}
	return fmt.Errorf("the %s needs %s", e.Kind, lacks)
}

func (s Series) validate() error {
	switch unit := record.UnitOf(s.Metric); {
	case s.ID == "" || s.Metric == "":
		return errors.New("a case needs an id and a metric")
	case unit != "" && s.Unit != unit:
		return fmt.Errorf("the unit is %q, and must be %q", s.Unit, unit)
	case s.Better != "" && s.Better != record.Lower && s.Better != record.Higher:
		return fmt.Errorf("better is %q, and must be %s or %s", s.Better, record.Lower, record.Higher)
	case s.Build != "" && !IsDigest(s.Build):
		return fmt.Errorf("the build is %.80q, and must be a SHA-256 digest", s.Build)
	case !slices.Contains([]Finding{"", Same, Better, New}, s.Finding):
		return fmt.Errorf("the finding is %q, and must be %s, %s or %s", s.Finding, Same, Better, New)
	case math.IsNaN(s.Change) || math.IsInf(s.Change, 0):
		return fmt.Errorf("the change is %v", s.Change)
	case len(s.Samples) == 0:
		return errors.New("there are no samples")
	}
	for _, sample := range s.Samples {
		if err := s.validateSample(sample); err != nil {
			return err
		}
	}
	return nil
}

// digest names an entry by its content, so that recording one run twice gives
// one entry.
func (e *Entry) digest() string {
	anonymous := *e
	anonymous.ID = ""
	return shortDigest(appendEntry(nil, &anonymous))
}

func shortDigest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:10])
}
