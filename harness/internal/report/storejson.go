package report

import (
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// BaselineJSON is a baseline as --json prints it.
type BaselineJSON struct {
	record.Key
	Unit       string        `json:"unit"`
	Better     record.Better `json:"better"`
	Experiment string        `json:"experiment,omitempty"`
	Value      float64       `json:"value"`
	Launches   int           `json:"launches"`
	result.Baseline
	Samples []record.Sample `json:"samples,omitempty"`
}

// BaselineAsJSON converts a baseline, with its samples if they are given.
func BaselineAsJSON(s baselines.Summary, samples []record.Sample) BaselineJSON {
	origin := store.Origin(s.Entry)
	origin.Build = s.Build
	return BaselineJSON{s.Key, s.Unit, s.Kind().Better, s.Experiment, s.Median, s.Launches, origin, samples}
}

// EntryJSON is an entry of the log as --json prints it.
type EntryJSON struct {
	Kind baselines.Kind `json:"kind"`
	result.Baseline
	Undone  bool      `json:"undone"`
	Cases   []string  `json:"cases,omitempty"`
	Pattern string    `json:"pattern,omitempty"`
	NewName string    `json:"new_name,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	Undoes  []int64   `json:"undoes,omitempty"`
}

// EntryAsJSON converts an entry.
func EntryAsJSON(l *store.Ledger, e store.Logged) EntryJSON {
	j := EntryJSON{
		Kind: e.Kind, Baseline: store.Origin(e.Entry), Undone: l.Undone(e.Entry),
		Pattern: e.Pattern, NewName: e.NewName, Expires: e.Expires, Undoes: l.Numbers(e.Undoes),
	}
	for _, s := range e.Contents {
		j.Cases = append(j.Cases, s.ID)
	}
	return j
}
