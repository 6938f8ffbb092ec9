package baselines

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

const (
	// RecentRuns is how many recorded runs of each key the excerpts describe.
	// A store that was written with another number cannot be read with this one.
	RecentRuns = 500
	// RecentLaunches is how many of those keep their thinned launches, for each
	// branch, unit and experiment.
	RecentLaunches = 24

	excerptPrefix = "run-"
	casesPrefix   = "cases-"
)

// excerpt is what a check reads of one recorded run. It is stored with package
// gob, since text would take longer to fetch and parse than the whole check
// does. So the names of its fields, at any depth, are a stored format.
type excerpt struct {
	Format int // of an export with the same fields
	Entry  Entry
	// Cases names the file that has a heading for each of Figures. Most runs
	// share it with many others.
	Cases   string
	Figures []figures
}

// heading is the part of a series that seldom differs between runs.
type heading struct {
	Key        Key
	Unit       string
	Better     record.Better
	Experiment string
}

// figures is the rest.
type figures struct {
	Median   float64
	Launches int
	Outcome  Outcome
	// These are packed, and empty in all but the newest runs.
	Thinned   []byte
	Instances string // of all the launches
}

// recentSeries is one series of an excerpt.
type recentSeries struct {
	entry *Entry
	*heading
	*figures
}

func (r *recentSeries) summary() Summary {
	return Summary{
		Key: r.Key, Entry: r.entry, Unit: r.Unit, Better: r.Better, Experiment: r.Experiment,
		Median: r.Median, Launches: r.Launches, Outcome: r.Outcome, instances: r.Instances, recent: r,
	}
}

// Excerpts gives the files, by name, with which Attach can stand in for the
// store's recorded runs. One more run changes only a few of them.
func (s *Store) Excerpts(ctx context.Context) (map[string][]byte, error) {
	keys, err := s.keys(ctx, `INDEXED BY series_by_key`)
	if err != nil {
		return nil, err
	}
	keys = slices.AppendSeq(keys, maps.Keys(s.recent))
	slices.SortFunc(keys, Key.Compare)
	runs := make(map[string][]recentSeries)
	for _, key := range slices.Compact(keys) {
		recent, err := s.newestRuns(ctx, key)
		if err != nil {
			return nil, err
		}
		for _, series := range recent {
			runs[series.entry.ID] = append(runs[series.entry.ID], series)
		}
	}
	files := make(map[string][]byte)
	for _, run := range runs {
		if err := writeExcerpt(files, run); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// newestRuns gives what the excerpts keep of a key.
func (s *Store) newestRuns(ctx context.Context, key Key) ([]recentSeries, error) {
	runs := make([]Summary, 0, RecentRuns)
	err := s.Scan(ctx, Query{Key: &key}, func(series Summary) bool {
		if series.Entry.Kind == Record {
			runs = append(runs, series)
		}
		return len(runs) < RecentRuns
	})
	if err != nil {
		return nil, err
	}
	type group struct {
		branch, experiment string
		kind               record.Metric
	}
	newer := make(map[group]int)
	recent := make([]recentSeries, len(runs))
	for i, run := range runs {
		recent[i] = recentSeries{
			run.Entry,
			&heading{Key: key, Unit: run.Unit, Better: run.Better, Experiment: run.Experiment},
			&figures{Median: run.Median, Launches: run.Launches, Outcome: run.Outcome},
		}
		alike := group{run.Entry.Branch, run.Experiment, run.Kind()}
		if newer[alike] == RecentLaunches {
			continue
		}
		newer[alike]++
		samples, err := s.Thinned(ctx, run)
		if err != nil {
			return nil, err
		}
		recent[i].Thinned, recent[i].Instances = pack(samples, 0), run.instances
	}
	return recent, nil
}

// writeExcerpt adds the files of one run.
func writeExcerpt(files map[string][]byte, run []recentSeries) error {
	x := excerpt{Format: exportFormat, Entry: *run[0].entry, Figures: make([]figures, len(run))}
	headings := make([]heading, len(run))
	for i, series := range run {
		headings[i], x.Figures[i] = *series.heading, *series.figures
	}
	var cases, data bytes.Buffer
	if err := gob.NewEncoder(&cases).Encode(headings); err != nil {
		return err
	}
	x.Cases = casesPrefix + shortDigest(cases.Bytes())
	if err := gob.NewEncoder(&data).Encode(x); err != nil {
		return err
	}
	// An imported id may have any characters.
	files[excerptPrefix+shortDigest([]byte(x.Entry.ID))] = data.Bytes()
	files[x.Cases] = cases.Bytes()
	return nil
}

// readExcerpts gives each key's series, newest first.
func readExcerpts(files map[string][]byte) (map[Key][]recentSeries, error) {
	var excerpts []*excerpt
	cases := make(map[string][]heading)
	for name, data := range files {
		var err error
		switch decoder := gob.NewDecoder(bytes.NewReader(data)); {
		case strings.HasPrefix(name, casesPrefix):
			var headings []heading
			err = decoder.Decode(&headings)
			cases[name] = headings
		case strings.HasPrefix(name, excerptPrefix):
			x := new(excerpt)
			err = decoder.Decode(x)
			excerpts = append(excerpts, x)
		}
		if err != nil {
			return nil, corrupt(fmt.Sprintf("%s: %v", name, err))
		}
	}
	slices.SortFunc(excerpts, func(a, b *excerpt) int { return b.Entry.Compare(&a.Entry) })
	recent := make(map[Key][]recentSeries)
	for _, x := range excerpts {
		headings := cases[x.Cases]
		if x.Format > exportFormat {
			return nil, newer(x.Format, exportFormat)
		}
		if len(headings) != len(x.Figures) {
			return nil, corrupt("the excerpt of run " + x.Entry.ID + " lacks its cases")
		}
		for i := range headings {
			key := headings[i].Key
			recent[key] = append(recent[key], recentSeries{&x.Entry, &headings[i], &x.Figures[i]})
		}
	}
	return recent, nil
}
