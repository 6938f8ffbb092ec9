package judge

import (
	"cmp"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// flankSizes is how many sizes on each side of a band show its noise.
	flankSizes = 3
	// memberEvidence settles one size of a confirmed band before the budget ends.
	memberEvidence = 20
	// wholeCurveShare is the part of a curve's allowance that is not for its bands.
	wholeCurveShare = 0.2
)

// Curve is the sizes of one test in a paired run. Real regressions cover
// neighbouring sizes, so it tests bands of them, and the whole curve, as well.
// Its zero value is ready to use.
type Curve struct {
	points []*curvePoint // by size
	bands  []*band       // nil until the first pairs are tested
	tested int           // how many pairs the bands have seen
	leads  []*band       // those whose bets have won
}

// curvePoint is one size on a curve.
type curvePoint struct {
	*paired
	size int64
	// pairs has the differences in the order of launching. It goes on growing
	// after the case is settled, if the case is still in the output.
	pairs []float64
	gone  bool // no more will come
}

// band is a range of points.
type band struct {
	from, to int // as in a slice
	share    float64
	medians  differences
	worse    stats.Bet // that the band is slower by more than the margin
	// standsOut is the same bet on the band less the sizes beside it, which
	// removes the noise that a launch gives to all its sizes.
	standsOut stats.Bet
	lead      bool
}

func (c *Curve) join(size record.Size, p *paired) *curvePoint {
	point := &curvePoint{paired: p, size: size.Int64()}
	at, _ := slices.BinarySearchFunc(c.points, point, func(a, b *curvePoint) int { return cmp.Compare(a.size, b.size) })
	*c = Curve{points: slices.Insert(c.points, at, point)}
	return point
}

// Drop stops a curve, which may be nil, from waiting for a size that will have
// no more pairs.
func (c *Curve) Drop(size record.Size) {
	if c == nil {
		return
	}
	for _, p := range c.points {
		p.gone = p.gone || p.size == size.Int64()
	}
}

func (p *curvePoint) add(d float64) {
	p.pairs = append(p.pairs, d)
	// Waiting for a second pair lets every size join first.
	for c := p.curve; c.complete(max(c.tested, 1)); c.tested++ {
		c.test(c.tested)
	}
}

// complete reports whether each open size has had the pair with this index.
func (c *Curve) complete(pair int) bool {
	had := false
	for _, p := range slices.Backward(c.points) {
		if len(p.pairs) > pair {
			had = true
		} else if p.finding == NoFinding && !p.gone {
			return false
		}
	}
	return had
}

// bandsOf lays out the bands of n points: every short one, long ones at coarser
// steps, and the whole curve. Their shares add up to at most 1.
func bandsOf(n int) []*band {
	bands := []*band{}
	for length := 2; length < n; length += max(1, length/4) {
		for from := 0; from+length <= n; from += max(1, length/6) {
			bands = append(bands, &band{from: from, to: from + length})
		}
	}
	for _, b := range bands {
		b.share = (1 - wholeCurveShare) / float64(len(bands))
	}
	if n > 1 {
		bands = append(bands, &band{to: n, share: wholeCurveShare})
	}
	return bands
}

// test gives one pair to every band, and settles the sizes that it confirms.
func (c *Curve) test(pair int) {
	if c.bands == nil {
		c.bands = bandsOf(len(c.points))
	}
	var scratch []float64
	centre := func(ranges ...[]*curvePoint) (float64, bool) {
		scratch = scratch[:0]
		for _, points := range ranges {
			for _, p := range points {
				if pair < len(p.pairs) {
					scratch = append(scratch, p.pairs[pair])
				}
			}
		}
		if slices.Sort(scratch); len(scratch) < 2 {
			return 0, false
		}
		return stats.Midmean(scratch), true
	}
	for _, b := range c.bands {
		members := c.points[b.from:b.to]
		if !slices.ContainsFunc(members, func(p *curvePoint) bool { return p.finding == NoFinding }) {
			continue
		}
		d, ok := centre(members)
		if !ok {
			continue
		}
		b.medians.add(d)
		b.worse.Add(d - members[0].margin)
		if beside, ok := centre(c.points[max(b.from-flankSizes, 0):b.from], c.points[b.to:min(b.to+flankSizes, len(c.points))]); ok {
			b.standsOut.Add(d - beside - members[0].margin)
		}
		// The band's two bets halve its allowance.
		allowance := members[0].build.share(byBand) * float64(len(c.points)) * b.share / 2
		if !b.lead && max(b.worse.Evidence(), b.standsOut.Evidence()) >= 1/allowance {
			b.lead, c.leads = true, append(c.leads, b)
		}
	}
	c.settle()
}

// settle fails the sizes of confirmed bands that are slower on their own evidence too.
func (c *Curve) settle() {
	for _, b := range c.leads {
		// A band also stands out when its neighbours became faster.
		if b.worse.Evidence() < passEvidence {
			continue
		}
		for _, p := range c.points[b.from:b.to] {
			if p.finding == NoFinding && p.worse.Evidence() >= memberEvidence && b.resembles(p.paired) {
				p.finding, p.cause = Worse, cause.InBand
			}
		}
	}
}

// resembles reports whether the band and one of its sizes are both past the
// threshold, and the size is nearer to the band's change than to none.
func (b *band) resembles(p *paired) bool {
	whole, own := b.medians.estimate(), p.estimate()
	return p.reached(whole) && p.reached(own) && own >= whole/2
}

// takesIn reports whether a size that the budget left open belongs to a
// confirmed band.
func (c *Curve) takesIn(p *paired) bool {
	if c == nil || len(c.leads) == 0 {
		return false
	}
	at := slices.IndexFunc(c.points, func(point *curvePoint) bool { return point.paired == p })
	above := func(d *differences, centre float64) bool { return d.lastLook().Chance(centre) <= doubt }
	return slices.ContainsFunc(c.leads, func(b *band) bool {
		if at < b.from || at >= b.to || !b.resembles(p) || !above(&b.medians, p.margin) {
			return false
		}
		// A healthy size can only lie at a band's edge, so an edge needs more.
		inside := at > b.from && at < b.to-1 && b.resembles(c.points[at-1].paired) && b.resembles(c.points[at+1].paired)
		return inside || above(&p.differences, 0)
	})
}
