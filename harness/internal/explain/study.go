package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/explain/compare"
	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

const (
	// For as long as that is quick, launches are added up to usualPairs, and brief
	// ones beyond that, up to enoughSamples. Slow ones stop at fewestPairs.
	fewestPairs, usualPairs, mostPairs = 10, 20, 80
	enoughSamples                      = 4000
	quick                              = 4 * time.Second
	mostCounted                        = 3 // pairs in which system calls are counted
	// engineTime is how long the engine measures for. The gate's own launches are
	// too short to sample.
	engineTime = 100 * time.Millisecond
	// A sample can cost tens of microseconds in a virtual machine, so only a brief
	// launch gets the fine period. Both are primes, to stay out of step with a loop.
	usualPeriod, finePeriod = 251 * time.Microsecond, 97 * time.Microsecond
	briefLaunch             = 25 * time.Millisecond
	mostSamples             = 10000 // of one thread in one launch
)

// study is the extra launches of one case.
type study struct {
	*explainer
	c      *result.Case
	target *measure.Target
	// turnEnds is when the next case's turn comes, and deadline the end of all. Only
	// the first case may overrun it, to get the two pairs that show the noise.
	turnEnds, deadline time.Time
	mayOverrun         bool

	sampled, counted []launchedPair
	exactCalls       []result.Syscall // those that rose, by the engine's own count
	period, pairTime time.Duration
	hints            []string
}

// launchedPair is a launch of each side.
type launchedPair [2]launched

type launched struct {
	measure.Inspection
	ends []compare.End // those that were observed
}

// gather makes the launches. After an error, there are too few to compare.
func (s *study) gather(ctx context.Context) error {
	untilDeadline, cancel := context.WithDeadlineCause(ctx, s.deadline, errors.New("the time for explaining ran out"))
	defer cancel()
	release, err := s.plan.Lock(untilDeadline, s.target)
	if err != nil {
		return err
	}
	defer release()
	if !s.mayOverrun {
		ctx = untilDeadline
	}
	if s.period = max(usualPeriod, launchTime(s.c)/mostSamples); launchTime(s.c) < briefLaunch && s.target.Test.Engine == nil {
		s.period = finePeriod
	}

	s.countExactly(untilDeadline) // first, since it needs no quiet machine

	began := time.Now()
	if err := s.launchPair(ctx, observe.Request{}, &s.sampled); err != nil {
		return err
	}
	s.pairTime = time.Since(began)
	if time.Until(s.deadline) < 3*s.pairTime {
		// Two launches a side are all there will be, so the second also counts calls,
		// for as long as that hardly disturbs it.
		request := observe.Request{Trace: s.pairTime / 16}
		if err := s.launchPair(ctx, request, &s.sampled); err != nil {
			return err
		}
		s.counted = s.sampled[1:]
		return nil
	}
	if err := s.launchPair(ctx, observe.Request{}, &s.sampled); err != nil {
		return err
	}
	// Ends that take turns to be counted never wait for each other, so only a trace
	// shows the calls that contention adds.
	if s.exactCalls == nil {
		s.count(untilDeadline)
	}
	for began = time.Now(); !s.hasEnough(time.Since(began)) && time.Until(s.turnEnds) > s.pairTime; {
		if s.launchPair(untilDeadline, observe.Request{}, &s.sampled) != nil {
			break
		}
	}
	return nil
}

// hasEnough looks at how much was seen, and never at what: to stop as soon as
// something stands out would turn noise into findings.
func (s *study) hasEnough(spent time.Duration) bool {
	samples := 0
	for _, p := range s.sampled {
		for _, end := range p[base].ends {
			samples += len(end.Samples)
		}
	}
	pairs := len(s.sampled)
	return pairs >= fewestPairs && spent > quick || pairs >= usualPairs && (samples == 0 || samples >= enoughSamples) || pairs == mostPairs
}

// count gives up to half of the case's time to counting system calls.
func (s *study) count(ctx context.Context) {
	began := time.Now()
	allowed := max(time.Until(s.turnEnds)/2, s.pairTime/2)
	// A benchmark that runs for a fixed time is best traced to its end.
	request := observe.Request{Trace: s.pairTime/2 + allowed/2}
	for {
		if err := s.launchPair(ctx, request, &s.counted); err != nil {
			if s.counted == nil {
				s.hint("System calls were not counted: %v.", err)
			}
			return
		}
		n := time.Duration(len(s.counted))
		if n == mostCounted || time.Since(began)*(n+1)/n > allowed*2/3 {
			return
		}
	}
}

// launchPair launches both sides, in random order, and adds them to a list.
func (s *study) launchPair(ctx context.Context, request observe.Request, list *[]launchedPair) error {
	request.Period, request.Keep = s.period, s.programs
	hook := measure.Hook{Wrapper: request.Arguments(), Trailer: observe.Trailer, EngineMessages: s.engineMessages(), Trace: s.sampled == nil}
	if list == &s.counted && s.target.Test.Engine != nil {
		// Tracing is slow, and the engine's count is as exact over fewer messages.
		hook.EngineMessages = (hook.EngineMessages + 9) / 10
	}
	var p launchedPair
	for _, side := range rand.Perm(len(p)) {
		inspection, err := s.target.Inspect(ctx, s.builds[side], hook)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return fmt.Errorf("an extra launch of the %s build failed: %w", s.builds[side].Role, err)
		}
		p[side] = s.read(inspection)
	}
	*list = append(*list, p)
	return nil
}

// engineMessages gives the length of a launch, where that can be set.
func (s *study) engineMessages() int {
	if s.target.Selection() != nil { // it must stand out from the start of MPI or NCCL
		return s.c.MessagesIn(3*engineTime, &s.c.Subject)
	}
	return s.c.MessagesIn(engineTime, &s.c.Subject)
}

func (s *study) read(inspection measure.Inspection) launched {
	l := launched{Inspection: inspection}
	for i, ran := range inspection.Ends {
		if o, err := observe.Read(ran.Trailer); err == nil {
			l.ends = append(l.ends, compare.End{Name: ran.End, Observation: o, Frames: s.symbols.Stacks(o)})
		} else if ran.Host != "" {
			s.hint("The %s was not observed; that needs this version of wiregauge on %s.", ran.End, ran.Host)
		} else {
			s.hint("The %s was not observed: %v.", ran.End, err)
		}
		l.Ends[i].Trailer, l.Ends[i].Stderr = nil, nil
	}
	return l
}

// What figures are given for.
const (
	perMessage   = "message"
	perOperation = "operation"
	perMegabyte  = "megabyte"
	perLaunch    = "launch"
)

// operationTime gives the time of one operation in a launch, and what to call an
// operation. It is zero, and a launch, where they cannot be told apart.
func (s *study) operationTime(l launched) (seconds float64, per string) {
	var gated, other *record.Record
	for i := range l.Records {
		switch r := &l.Records[i]; {
		case r.Row != l.Records[0].Row || r.Size != l.Records[0].Size || r.Test != l.Records[0].Test:
			s.hint("One launch measures several cases, so only new code can be named, with its time in a whole launch. A test that measures one, as with sizes: and {size}, is explained in full.")
			return 0, perLaunch
		case !record.Usable(r.Value) || r.Unit != record.Seconds && !record.HigherIsBetter(r.Unit):
		case r.Metric == s.c.Metric:
			gated = r
		case r.Primary:
			other = r
		}
	}
	if gated = cmp.Or(gated, other); gated == nil {
		return 0, perLaunch
	}
	// It is the mean that says how many operations fit into a stretch of time.
	if i := slices.IndexFunc(l.Records, func(r record.Record) bool { return r.Metric == gated.Metric+"_mean" && record.Usable(r.Value) }); i >= 0 {
		gated = &l.Records[i]
	}
	return s.asTime(gated.Value, gated.Unit)
}

// asTime turns a time, a rate or a bandwidth into the time of one operation.
func (s *study) asTime(value float64, unit string) (seconds float64, per string) {
	if per = perOperation; s.c.Size.Known() {
		per = perMessage
	}
	switch {
	case value <= 0:
	case unit == record.Seconds:
		return value, per
	case unit == record.PerSecond:
		return 1 / value, per
	case unit == record.BytesPerSecond && s.c.Size.Int64() > 0:
		return float64(s.c.Size.Int64()) / value, per
	case unit == record.BytesPerSecond:
		return 1e6 / value, perMegabyte
	}
	return 0, perLaunch
}

// observed turns the launches into the input of a comparison, and says what
// its figures are for.
func (s *study) observed() (in compare.Input, per string) {
	first := s.sampled[0][base]
	seconds, per := s.operationTime(first)
	in.Was, _ = s.asTime(s.c.Reference, s.c.Unit)
	in.Now, _ = s.asTime(s.c.Value, s.c.Unit)
	if seconds == 0 || in.Was == 0 {
		in.Was, in.Now, in.Mixed, per = 1, severity(s.c), true, perLaunch
	}
	// A figure that is much of the launch, as with format: time, is not that of a loop.
	const fewestOperations = 10
	if len(first.ends) == 0 || seconds*fewestOperations > first.ends[0].Seconds {
		per = perLaunch
	}
	convert := func(pairs []launchedPair) (all compare.Pairs) {
		for _, p := range pairs {
			var sides [2]compare.Observed
			whole := true
			for side, l := range p {
				if sides[side].Ends = l.ends; per != perLaunch {
					sides[side].PerOperation, _ = s.operationTime(l)
					sides[side].Operations = float64(l.Messages)
					whole = whole && sides[side].PerOperation > 0
				}
				whole = whole && len(l.ends) > 0 && len(l.ends) == len(first.ends)
			}
			if whole {
				all.Base, all.Candidate = append(all.Base, sides[base]), append(all.Candidate, sides[candidate])
			}
		}
		return all
	}
	in.Sampled, in.Counted = convert(s.sampled), convert(s.counted)
	return in, per
}
