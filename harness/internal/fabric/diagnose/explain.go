package diagnose

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
)

// inquiry is the search for the causes of one symptom.
type inquiry struct {
	*diagnoser
	symptom Symptom
	// For each part, the open readings that accuse it and that speak for it.
	against, inFavour []int
	shortfall         []float64 // of those that accuse it, summed
}

// explain accounts for every reading that has the symptom, with the widest
// explanations first.
func (d *diagnoser) explain(ctx context.Context, symptom Symptom) {
	q := &inquiry{diagnoser: d, symptom: symptom}
	q.against, q.inFavour = make([]int, len(d.parts.parts)), make([]int, len(d.parts.parts))
	q.shortfall = make([]float64, len(d.parts.parts))
	for i := range d.Readings {
		q.count(i, 1)
	}
	q.wholeParts(ctx)
	q.partlyFaultyHosts(ctx)
	q.links(ctx)
}

// bears reports whether a reading is evidence, for or against.
func (q *inquiry) bears(i int) bool {
	return q.states[i] == open && (q.Readings[i].Failure == nil || q.shows(i, q.symptom))
}

func (q *inquiry) accuses(i int) bool { return q.states[i] == open && q.shows(i, q.symptom) }

// standsOut reports whether a reading accuses even on its own.
func (q *inquiry) standsOut(i int, outlierBar float64) bool {
	return q.accuses(i) && q.relative[i] < outlierBar
}

func (q *inquiry) count(i, step int) {
	if !q.bears(i) {
		return
	}
	accuses := q.shows(i, q.symptom)
	q.parts.each(q.Readings[i].Flow, func(part int) {
		if accuses {
			q.against[part] += step
			q.shortfall[part] += float64(step) * (1 - q.relative[i])
		} else {
			q.inFavour[part] += step
		}
	})
}

func (q *inquiry) settle(readings []int, as state) {
	for _, i := range readings {
		q.count(i, -1)
		q.states[i] = as
	}
}

func keep(readings []int, wanted func(i int) bool) []int {
	return slices.DeleteFunc(slices.Clone(readings), func(i int) bool { return !wanted(i) })
}

// evidence lists the readings that bear on a part, worst first.
func (q *inquiry) evidence(p Part) []int { return q.worstFirst(keep(q.parts.of(p), q.bears)) }

func (q *inquiry) worstFirst(readings []int) []int {
	slices.SortStableFunc(readings, func(a, b int) int { return cmp.Compare(q.relative[a], q.relative[b]) })
	return readings
}

// wholeParts tries the parts of which most readings have the symptom.
func (q *inquiry) wholeParts(ctx context.Context) {
	tried := make([]bool, len(q.against))
	for {
		best := -1
		for n := range tried {
			if !tried[n] && q.against[n] > max(1, q.inFavour[n]) && (best < 0 || q.outranks(n, best)) {
				best = n
			}
		}
		if best < 0 {
			return
		}
		tried[best] = true
		part := q.parts.parts[best]
		if evidence := q.evidence(part); q.needs(part, keep(evidence, q.accuses)) {
			q.prosecute(ctx, part, evidence, q.withStranger(part, q.probes(evidence)))
		}
	}
}

// outranks prefers the part that explains more, then the narrower, and then the
// slower, so that a short budget goes to the worst.
func (q *inquiry) outranks(a, b int) bool {
	return cmp.Or(
		(q.against[a]-q.inFavour[a])-(q.against[b]-q.inFavour[b]),
		cmp.Compare(q.parts.parts[b].Kind, q.parts.parts[a].Kind),
		cmp.Compare(q.shortfall[a], q.shortfall[b])) > 0
}

// needs reports whether the readings call for a part that wide: whether no
// single host, other than the part's own, is in all of them.
func (q *inquiry) needs(p Part, readings []int) bool {
	first := q.Readings[readings[0]]
	for _, host := range []int{first.From, first.To} {
		without := func(i int) bool { return q.Readings[i].From != host && q.Readings[i].To != host }
		if (!p.OnHost() || host != p.A) && !slices.ContainsFunc(readings, without) {
			return false
		}
	}
	return true
}

// partlyFaultyHosts tries the hosts that are at fault with many peers but not
// with all, as one with a bad member in a bond is.
func (q *inquiry) partlyFaultyHosts(ctx context.Context) {
	const fewestPeers, smallestShare = 3, 0.2
	var suspects []int
	for n, against := range q.against {
		if q.parts.parts[n].OnHost() && against >= fewestPeers {
			suspects = append(suspects, n)
		}
	}
	slices.SortStableFunc(suspects, func(a, b int) int { return q.against[b] - q.against[a] })
	bar := q.outlierBar()
	for _, n := range suspects {
		part := q.parts.parts[n]
		outliers := q.worstFirst(keep(q.parts.of(part), func(i int) bool { return q.standsOut(i, bar) }))
		oneAdapter := !slices.ContainsFunc(outliers, func(i int) bool { return q.Readings[i].Adapter != q.Readings[outliers[0]].Adapter })
		if part.Kind == Host && len(q.Adapters) > 1 && oneAdapter {
			continue
		}
		if q.peers(part, outliers) >= fewestPeers && float64(len(outliers)) >= smallestShare*float64(q.against[n]+q.inFavour[n]) {
			q.prosecute(ctx, part, outliers, q.probes(outliers))
		}
	}
}

func (d *diagnoser) peers(p Part, readings []int) int {
	peers := make(map[int]bool)
	for _, i := range readings {
		peers[p.peer(d.Readings[i].Flow)] = true
	}
	return len(peers)
}

// prosecute tries a part, and settles the readings that the ruling covers.
func (q *inquiry) prosecute(ctx context.Context, p Part, evidence []int, probes []flow.Flow) {
	t := q.try(ctx, q.symptom, probes)
	if t.ruling == innocent {
		q.absolve(evidence, t.healthy)
		return
	}
	q.convict(p, evidence, t)
}

func (q *inquiry) convict(p Part, evidence []int, t trial) {
	accusing := keep(evidence, q.accuses)
	q.out.Findings = append(q.out.Findings, q.describe(p, q.symptom, accusing, keep(q.parts.of(p), q.bears), t))
	if q.symptom == Slow {
		accusing = evidence // its better readings say nothing about its peers either
	}
	q.settle(accusing, explained)
}

// absolve puts down to congestion the readings that were no worse in their
// round than one which proved healthy alone. A failed flow has no such excuse:
// it is still to be measured.
func (q *inquiry) absolve(evidence []int, healthy flow.Reading) {
	at := slices.IndexFunc(evidence, func(i int) bool { return q.Readings[i].Flow == healthy.Flow })
	if q.symptom != Slow || at < 0 {
		return
	}
	floor := q.relative[evidence[at]]
	if q.accuses(evidence[at]) {
		floor *= math.Exp(-3 * q.noise)
	}
	q.settle(keep(evidence, func(i int) bool { return q.accuses(i) && q.relative[i] >= floor }), cleared)
}

// maxLinks is how many links are named one by one. More have some cause in
// common that cannot be seen, such as one spine of several.
const maxLinks = 10

// links tries what is left, a reading at a time.
func (q *inquiry) links(ctx context.Context) {
	bar := q.outlierBar()
	byLink := make(map[Part][]int)
	var queue []int
	for i, r := range q.Readings {
		if q.standsOut(i, bar) {
			queue, byLink[linkOf(r.Flow)] = append(queue, i), append(byLink[linkOf(r.Flow)], i)
		}
	}
	named := make(map[Part]trial)
	for _, i := range q.worstFirst(queue) {
		link := linkOf(q.Readings[i].Flow)
		if _, done := named[link]; done || !q.accuses(i) {
			continue
		}
		if q.touchesCulprit(q.Readings[i].Flow) {
			q.settle([]int{i}, explained)
			continue
		}
		if len(named) == maxLinks || q.stopped != nil && q.symptom != Corrupt {
			q.lump(keep(queue, q.accuses), named)
			return
		}
		if t := q.try(ctx, q.symptom, []flow.Flow{q.Readings[i].Flow}); t.ruling == innocent {
			q.acquit(i, t.healthy)
		} else if t.ruling == undecided || !q.blameAnEnd(ctx, q.Readings[i].Flow) {
			named[link] = t
		}
	}
	q.nameLinks(named, byLink)
}

// touchesCulprit reports whether an end of a flow is already known to be at
// fault the other way. Acknowledgements travel that way, so it is no new fault.
func (q *inquiry) touchesCulprit(f flow.Flow) bool {
	return slices.ContainsFunc(q.out.Findings, func(known Finding) bool {
		p := known.Part
		return known.Confirmed && known.Symptom == q.symptom && (p.A == f.From || p.A == f.To) &&
			(p.Kind == Host || p.Kind == Adapter && p.B == f.Adapter)
	})
}

func linkOf(f flow.Flow) Part {
	return Part{Kind: Link, A: min(f.From, f.To), B: max(f.From, f.To)}
}

func (q *inquiry) nameLinks(named map[Part]trial, byLink map[Part][]int) {
	for _, link := range slices.SortedFunc(maps.Keys(named), func(a, b Part) int { return cmp.Or(a.A-b.A, a.B-b.B) }) {
		if readings := keep(byLink[link], q.accuses); len(readings) > 0 {
			q.convict(link, readings, named[link])
		}
	}
}

// lump makes one finding of links that are too many to try.
func (q *inquiry) lump(readings []int, named map[Part]trial) {
	t := trial{ruling: undecided, cutShort: q.stopped}
	for _, i := range readings {
		link := linkOf(q.Readings[i].Flow)
		if tried := named[link]; tried.ruling == guilty {
			t.ruling, t.probes, t.controls = guilty, append(t.probes, tried.probes...), append(t.controls, tried.controls...)
			delete(named, link)
		}
	}
	q.convict(Part{Kind: Pairs}, readings, t)
}

// acquit clears one reading. One that had failed takes its rerun's figure,
// which has yet to be judged for speed.
func (q *inquiry) acquit(i int, rerun flow.Reading) {
	q.settle([]int{i}, cleared)
	if q.symptom != Failed {
		return
	}
	q.Readings[i], q.relative[i] = rerun, q.relate(rerun)/q.usualAlone()
	if q.shows(i, Slow) {
		q.states[i] = open
		q.count(i, 1)
	}
}

// blameAnEnd tries both ends of a faulty flow with other peers. A sparse
// pattern gives a host too few for its readings alone to tell it from a link.
func (q *inquiry) blameAnEnd(ctx context.Context, f flow.Flow) (blamed bool) {
	if q.symptom == Corrupt {
		return false
	}
	for _, part := range []Part{q.parts.narrowest(f.From, f.Adapter, Sending), q.parts.narrowest(f.To, f.Adapter, Receiving)} {
		probes := q.strangers(part, f)
		if len(probes) == 0 {
			continue
		}
		if t := q.try(ctx, q.symptom, probes); t.ruling == guilty {
			q.convict(part, q.evidence(part), t)
			return true
		}
	}
	return false
}
