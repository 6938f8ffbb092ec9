// Package judge turns a case's launches into a Comparison. It does no I/O, writes
// no prose, and knows nothing of waivers or of what fails a build.
//
// All its arithmetic is on costs: the logarithm of a figure, negated where higher
// is better, so that a positive difference is always a slowdown. On that scale θ
// is the threshold. A slowdown must be confirmed above the margin, which is half
// of θ. Estimates are midmeans: the mean of the middle half of the values.
//
// A build that is nowhere slower than the margin may fail with a probability of
// 1%, which all its cases share. In a paired run 0.4% goes to single cases, 0.2%
// to bands, 0.3% to large changes and 0.1% to stalls.
//
// # Pairs
//
// Base and candidate are launched in random order within each pair, and d is the
// candidate's cost less the base's. If the true change is δ, then d − δ is as
// likely to be any x as −x, whatever the noise does. The evidence that δ is above
// m is a mixture of bets on that:
//
//	E(m) = Σk wk · Πi (1 + λk · ψk(di − m)),    ψk(x) = x / max(|x|, sk)
//
// Package stats has the weights w, the stakes λ and the scales s. When δ ≤ m, no
// bet can expect to gain. By Ville's inequality, E(m) then reaches 1/p with a
// probability of at most p, even though it is looked at after every pair.
//
//   - A case is worse when E(margin) reaches one over its allowance, and the
//     estimate is at least θ. That takes 10 pairs for one case, and 17 among a
//     hundred. A real slowdown between the margin and θ can therefore fail too.
//   - It passes when the mirrored evidence that δ is under θ reaches 40, after at
//     least 17 pairs. One that is still open when the budget ends gets a last look,
//     and passes if Student's 95% interval of its midmean lies under θ. Each way
//     lets a slowdown of exactly θ through one time in 40.
//   - It is better when the mirrored evidence that δ is under 0 reaches one over
//     the allowance, and the estimate is at most −θ.
//
// A count that never varies is judged exactly, on four launches.
//
// # Large changes
//
// A bet hardly gains from the size of a change, so from the 4th pair to the 24th
// there is a second test. It confirms a slowdown if all of these hold:
//
//   - Every pair is past the margin, plus any slowdown that the probe showed in
//     every pair. From the 5th, one odd pair is overlooked if all the others are
//     ten times slower.
//   - Student's t test confirms it, pair by pair or between the two builds' own
//     launches, with a spread of at least 1%. The test is not needed if the median
//     pair is five times slower, and every pair 1.5 times.
//   - No case of the run has shown jumps of that size, between launches of one
//     build, often enough to explain it.
//
// Unlike the bet, this assumes that noise is roughly normal apart from such jumps,
// and that a change of the machine's state is under fivefold. The replays in
// harness/bench/verdicts test that on noise that jumps threefold.
//
// # Stalls
//
// A stall is a launch that takes 1.5 or 5 times as long as its reference. A case
// does not pass while the candidate has clearly more of them, and they raise its
// mean by θ. A lone stall is forgiven after 34 launches. In pairs, a bet on which
// build each stall falls in confirms a slowdown, which takes about 14 stalls.
// Against a baseline it takes ten separate ones, at eight times the baseline's
// rate. The change and the value are then those of the mean.
//
// # Bands
//
// Real slowdowns cover neighbouring sizes, so bands of a test's sizes are tested
// too, from two sizes to the whole curve. Each band has two bets. One is on the
// midmean of its sizes. The other is on that less the three sizes on either side,
// which removes the noise that a launch gives to all its sizes. A size in a
// confirmed band is worse if its own estimate is at least θ and half the band's,
// and its own pairs support that. A size never passes on its neighbours' evidence.
//
// # Stored figures
//
// Nothing is randomised against a baseline that has only figures, so this rests on
// a model. Two launches are in the same state if no part of the probe differs by
// more than 0.3 in its logarithm; the memcpy counts for half. A part is ignored if
// the baseline cost the same in two of its states. A launch's residual is its cost
// less the midmean of the nearest tenth of the baseline's launches in its state.
// One in a state that the baseline hardly met is set aside. The change is the
// midmean of n residuals, with the standard error
//
//	se² = (1.4 σ)²/n + σ²/m + τ²
//
// σ is the spread within a state, found by setting each sixth of the baseline
// against the rest, and m is the effective number of its launches that were used.
// The 1.4 is Pocock's allowance for testing in stages: at 20 launches, and then at
// half as many again each time. Whatever the probes still differ by is added to
// the interval on that side.
//
// τ is how far two unchanged runs differ. It starts as the largest of 0.4σ, the
// drift between those sixths, and 0.5%; beside a kept build it is at least σ.
// Recorded runs refine it by their steps from one to the next, so that creep is
// not taken for noise. A regression and its revert are left out.
//
//   - A case is worse when three launches look θ slower, and six or more fresh ones,
//     over at least 8 s, confirm that above the margin. The build's allowance for
//     this is 0.5%. A large change needs only four launches, if each alone is out
//     of the ordinary.
//   - It passes when, after at least 3 s, the change is 1.96 standard errors below θ.
//   - It is given up after 30 s if the doubt is not serious and lies in τ and m,
//     which more launches do not shrink.
//
// A launch confirms nothing if other processes, or a CPU quota, took 0.3 of a CPU
// more than in the baseline. If the baseline had that much more load, and the case
// reads twice as fast, the baseline is in serious doubt. Load is measured only on
// the machine that runs wiregauge.
//
// # Saved output
//
// Saved samples have no probes, and are tested once. A log's repeats may all come
// from one process, so a change must also clear four kinds of noise:
//
//   - Between runs: the steps between the last 20 recorded runs, without a
//     regression and its revert. A step between two runs of one commit always
//     counts, up to 50%. With under two steps 5% is assumed, which does not stand
//     in the way of a pass.
//   - Of each size: the median step between the changes of neighbouring sizes, which
//     the edges of a slow band hardly move. It is at most the sweep's best gain,
//     since noise goes both ways.
//   - Of several sizes together: the gain of the best quarter of the sizes, up to
//     three times the noise of each.
//   - Spikes: the largest gain of one size over both its neighbours, which a single
//     slow size must exceed.
//
// The last three need six sizes. Saved output cannot be measured again, so it is in
// serious doubt when it reads twice as slow, by more than its last digit, and that
// is not confirmed.
//
// # Limits
//
// A case breaks a limit when its median is past it, and the bet or the test for
// large changes confirms that with the limit in place of the base. It stays unclear
// if a CPU quota held it back, or if the CPUs were busy and some launch was within
// the limit.
//
// # Detectable
//
// This is the smallest slowdown that the budget would have confirmed nine times in
// ten, and is never below the threshold.
package judge
