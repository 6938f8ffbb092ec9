package dashboard

import (
	"cmp"
	"html/template"
	"math"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// rowChanges is how many of a case's changes its row lists.
const rowChanges = 3

// row is one case on one machine class and branch, as the index shows it.
type row struct {
	ID, Metric, Class, Branch, Link string

	Runs     int
	Newest   time.Time
	Net      float64 // from before the first change to after the last
	Tone     tone
	Was, Now string
	Summary  string
	Trend    template.HTML
	Changes  []change
}

// Largest gives the largest few of the row's changes, in order of time.
func (r row) Largest() []change {
	largest := slices.SortedStableFunc(slices.Values(r.Changes), func(a, b change) int {
		return cmp.Compare(math.Abs(float64(b.Change)), math.Abs(float64(a.Change)))
	})
	largest = largest[:min(len(largest), rowChanges)]
	slices.SortFunc(largest, func(a, b change) int { return a.Number - b.Number })
	return largest
}

// index is the first page.
type index struct {
	Written
	Newest        string
	Worse, Better []row
	Accepted      int     // how many of Worse are
	Steady        [][]row // by machine class
	SteadyCount   int
	Classes       int
}

func indexOf(rows []row, written Written) index {
	page := index{Written: written, Newest: day(slices.MaxFunc(rows, func(a, b row) int { return a.Newest.Compare(b.Newest) }).Newest)}
	slices.SortStableFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Net), math.Abs(a.Net)), cmp.Compare(a.Class, b.Class), store.CompareIDs(a.ID, b.ID))
	})
	classes := make(map[string]bool)
	for _, r := range rows {
		classes[r.Class] = true
		switch n := len(page.Steady); r.Tone {
		case accepted:
			page.Accepted++
			fallthrough
		case worse:
			page.Worse = append(page.Worse, r)
		case better:
			page.Better = append(page.Better, r)
		default:
			if page.SteadyCount++; n == 0 || page.Steady[n-1][0].Class != r.Class {
				page.Steady = append(page.Steady, nil)
			}
			page.Steady[len(page.Steady)-1] = append(page.Steady[len(page.Steady)-1], r)
		}
	}
	page.Classes = len(classes)
	return page
}
