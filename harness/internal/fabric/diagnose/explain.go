package diagnose

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
)

// search looks for the causes of one symptom.
type search struct {
	*diagnoser
	symptom Symptom
	// For each part, the open readings that have the symptom, and those that do not.
	against, inFavour []int
	shortfall         []float64 // of those that have it, summed
}

// explain accounts for every reading that has the symptom, with the widest
// explanations first.
func (d *diagnoser) explain(ctx context.Context, symptom Symptom) {
	s := &search{diagnoser: d, symptom: symptom}
	s.against, s.inFavour = make([]int, len(d.parts.parts)), make([]int, len(d.parts.parts))
	s.shortfall = make([]float64, len(d.parts.parts))
	for i := range d.Readings {
		s.count(i, 1)
	}
	s.wholeParts(ctx)
	s.partlyFaultyHosts(ctx)
	s.links(ctx)
}

// isEvidence reports whether a reading counts, for a part or against it.
func (s *search) isEvidence(i int) bool {
	return s.states[i] == open && (s.Readings[i].Failure == nil || s.shows(i, s.symptom))
}

func (s *search) isAffected(i int) bool { return s.states[i] == open && s.shows(i, s.symptom) }

// standsOut reports whether a reading is bad enough to count on its own.
func (s *search) standsOut(i int, outlierBar float64) bool {
	return s.isAffected(i) && s.relative[i] < outlierBar
}

func (s *search) count(i, step int) {
	if !s.isEvidence(i) {
		return
	}
	bad := s.shows(i, s.symptom)
	s.parts.each(s.Readings[i].Flow, func(part int) {
		if bad {
			s.against[part] += step
			s.shortfall[part] += float64(step) * (1 - s.relative[i])
		} else {
			s.inFavour[part] += step
		}
	})
}

func (s *search) settle(readings []int, as state) {
	for _, i := range readings {
		s.count(i, -1)
		s.states[i] = as
	}
}

func keep(readings []int, wanted func(i int) bool) []int {
	return slices.DeleteFunc(slices.Clone(readings), func(i int) bool { return !wanted(i) })
}

// evidence lists the readings that bear on a part, worst first.
func (s *search) evidence(p Part) []int { return s.worstFirst(keep(s.parts.of(p), s.isEvidence)) }

func (s *search) worstFirst(readings []int) []int {
	slices.SortStableFunc(readings, func(a, b int) int { return cmp.Compare(s.relative[a], s.relative[b]) })
	return readings
}

// wholeParts tries the parts of which most readings have the symptom.
func (s *search) wholeParts(ctx context.Context) {
	tried := make([]bool, len(s.against))
	for {
		best := -1
		for n := range tried {
			if !tried[n] && s.against[n] > max(1, s.inFavour[n]) && (best < 0 || s.outranks(n, best)) {
				best = n
			}
		}
		if best < 0 {
			return
		}
		tried[best] = true
		part := s.parts.parts[best]
		if evidence := s.evidence(part); s.isNeeded(part, keep(evidence, s.isAffected)) {
			s.retestPart(ctx, part, evidence, s.withHealthyPeer(part, s.probes(evidence)))
		}
	}
}

// outranks prefers the part that explains more, then the narrower, and then the
// slower, so that a short budget goes to the worst.
func (s *search) outranks(a, b int) bool {
	return cmp.Or(
		(s.against[a]-s.inFavour[a])-(s.against[b]-s.inFavour[b]),
		cmp.Compare(s.parts.parts[b].Kind, s.parts.parts[a].Kind),
		cmp.Compare(s.shortfall[a], s.shortfall[b])) > 0
}

// isNeeded reports whether the readings call for a part that wide: whether no
// single host, other than the part's own, is in all of them.
func (s *search) isNeeded(p Part, readings []int) bool {
	first := s.Readings[readings[0]]
	for _, host := range []int{first.From, first.To} {
		without := func(i int) bool { return s.Readings[i].From != host && s.Readings[i].To != host }
		if (!p.OnHost() || host != p.A) && !slices.ContainsFunc(readings, without) {
			return false
		}
	}
	return true
}

// partlyFaultyHosts tries the hosts that are at fault with many peers but not
// with all, as one with a bad member in a bond is.
func (s *search) partlyFaultyHosts(ctx context.Context) {
	const fewestPeers, smallestShare = 3, 0.2
	var suspects []int
	for n, against := range s.against {
		if s.parts.parts[n].OnHost() && against >= fewestPeers {
			suspects = append(suspects, n)
		}
	}
	slices.SortStableFunc(suspects, func(a, b int) int { return s.against[b] - s.against[a] })
	bar := s.outlierBar()
	for _, n := range suspects {
		part := s.parts.parts[n]
		outliers := s.worstFirst(keep(s.parts.of(part), func(i int) bool { return s.standsOut(i, bar) }))
		oneAdapter := !slices.ContainsFunc(outliers, func(i int) bool { return s.Readings[i].Adapter != s.Readings[outliers[0]].Adapter })
		if part.Kind == Host && len(s.Adapters) > 1 && oneAdapter {
			continue
		}
		if s.peers(part, outliers) >= fewestPeers && float64(len(outliers)) >= smallestShare*float64(s.against[n]+s.inFavour[n]) {
			s.retestPart(ctx, part, outliers, s.probes(outliers))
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

// retestPart retests a part, and settles the readings that the conclusion covers.
func (s *search) retestPart(ctx context.Context, p Part, evidence []int, probes []flow.Flow) {
	t := s.try(ctx, s.symptom, probes)
	if t.conclusion == foundHealthy {
		s.clearCongested(evidence, t.healthy)
		return
	}
	s.addFinding(p, evidence, t)
}

func (s *search) addFinding(p Part, evidence []int, t retest) {
	affected := keep(evidence, s.isAffected)
	s.out.Findings = append(s.out.Findings, s.describe(p, s.symptom, affected, keep(s.parts.of(p), s.isEvidence), t))
	if s.symptom == Slow {
		affected = evidence // its better readings say nothing about its peers either
	}
	s.settle(affected, explained)
}

// clearCongested puts down to congestion the readings that were no worse in their
// round than one which proved healthy alone. A failed flow is not cleared so:
// it is still to be measured.
func (s *search) clearCongested(evidence []int, healthy flow.Reading) {
	at := slices.IndexFunc(evidence, func(i int) bool { return s.Readings[i].Flow == healthy.Flow })
	if s.symptom != Slow || at < 0 {
		return
	}
	floor := s.relative[evidence[at]]
	if s.isAffected(evidence[at]) {
		floor *= math.Exp(-3 * s.noise)
	}
	s.settle(keep(evidence, func(i int) bool { return s.isAffected(i) && s.relative[i] >= floor }), cleared)
}

// maxLinks is how many links are named one by one. More have some cause in
// common that cannot be seen, such as one spine of several.
const maxLinks = 10

// links tries what is left, a reading at a time.
func (s *search) links(ctx context.Context) {
	bar := s.outlierBar()
	byLink := make(map[Part][]int)
	var queue []int
	for i, r := range s.Readings {
		if s.standsOut(i, bar) {
			queue, byLink[linkOf(r.Flow)] = append(queue, i), append(byLink[linkOf(r.Flow)], i)
		}
	}
	named := make(map[Part]retest)
	for _, i := range s.worstFirst(queue) {
		link := linkOf(s.Readings[i].Flow)
		if _, done := named[link]; done || !s.isAffected(i) {
			continue
		}
		if s.touchesCulprit(s.Readings[i].Flow) {
			s.settle([]int{i}, explained)
			continue
		}
		if len(named) == maxLinks || s.stopped != nil && s.symptom != Corrupt {
			s.mergeLinks(keep(queue, s.isAffected), named)
			return
		}
		if t := s.try(ctx, s.symptom, []flow.Flow{s.Readings[i].Flow}); t.conclusion == foundHealthy {
			s.clearReading(i, t.healthy)
		} else if t.conclusion == undecided || !s.blameAnEnd(ctx, s.Readings[i].Flow) {
			named[link] = t
		}
	}
	s.nameLinks(named, byLink)
}

// touchesCulprit reports whether an end of a flow is already known to be at
// fault the other way. Acknowledgements travel that way, so it is no new fault.
func (s *search) touchesCulprit(f flow.Flow) bool {
	return slices.ContainsFunc(s.out.Findings, func(known Finding) bool {
		p := known.Part
		return known.Confirmed && known.Symptom == s.symptom && (p.A == f.From || p.A == f.To) &&
			(p.Kind == Host || p.Kind == Adapter && p.B == f.Adapter)
	})
}

func linkOf(f flow.Flow) Part {
	return Part{Kind: Link, A: min(f.From, f.To), B: max(f.From, f.To)}
}

func (s *search) nameLinks(named map[Part]retest, byLink map[Part][]int) {
	for _, link := range slices.SortedFunc(maps.Keys(named), func(a, b Part) int { return cmp.Or(a.A-b.A, a.B-b.B) }) {
		if readings := keep(byLink[link], s.isAffected); len(readings) > 0 {
			s.addFinding(link, readings, named[link])
		}
	}
}

// mergeLinks makes one finding of links that are too many to try.
func (s *search) mergeLinks(readings []int, named map[Part]retest) {
	t := retest{conclusion: undecided, cutShort: s.stopped}
	for _, i := range readings {
		link := linkOf(s.Readings[i].Flow)
		if tried := named[link]; tried.conclusion == foundFaulty {
			t.conclusion, t.probes, t.controls = foundFaulty, append(t.probes, tried.probes...), append(t.controls, tried.controls...)
			delete(named, link)
		}
	}
	s.addFinding(Part{Kind: Pairs}, readings, t)
}

// clearReading clears one reading. One that had failed takes its rerun's figure,
// which has yet to be judged for speed.
func (s *search) clearReading(i int, rerun flow.Reading) {
	s.settle([]int{i}, cleared)
	if s.symptom != Failed {
		return
	}
	s.Readings[i], s.relative[i] = rerun, s.relate(rerun)/s.usualAlone()
	if s.shows(i, Slow) {
		s.states[i] = open
		s.count(i, 1)
	}
}

// blameAnEnd tries both ends of a faulty flow with other peers. A sparse
// pattern gives a host too few for its readings alone to tell it from a link.
func (s *search) blameAnEnd(ctx context.Context, f flow.Flow) (blamed bool) {
	if s.symptom == Corrupt {
		return false
	}
	for _, part := range []Part{s.parts.narrowest(f.From, f.Adapter, Sending), s.parts.narrowest(f.To, f.Adapter, Receiving)} {
		probes := s.toHealthyPeers(part, f)
		if len(probes) == 0 {
			continue
		}
		if t := s.try(ctx, s.symptom, probes); t.conclusion == foundFaulty {
			s.addFinding(part, s.evidence(part), t)
			return true
		}
	}
	return false
}
