package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wiregauge/wiregauge/engine/perf"
	"github.com/wiregauge/wiregauge/engine/record"
)

// lead runs every case in the session that open makes, and prints the results.
func (c *command) lead(ctx context.Context, open func(perf.Options) (*perf.Session, error)) (int, error) {
	var cases []testCase
	if !c.probeOnly {
		var err error
		if cases, err = c.cases(); err != nil {
			return exitUsage, err
		}
	}
	out := c.newOutput(cases)
	if !c.json {
		c.options.Progress = out.progress
	}
	session, err := open(c.options)
	if err != nil {
		return exitUnmeasured, err
	}
	defer session.Close()
	if c.probeOnly {
		return exitOK, c.probe(ctx, session)
	}
	for _, tc := range cases {
		out.begin(tc)
		records, err := runCase(ctx, session, tc, len(cases) > 1 || c.batched())
		if err != nil && (len(cases) == 1 || errors.Is(err, perf.ErrBroken)) {
			return c.seen.status(), tc.blame(err)
		}
		if err != nil {
			fmt.Fprintf(c.stderr, "%s: %v\n", program, tc.blame(err))
			records = tc.without(record.Invalid, err.Error())
		}
		c.note(tc, records)
		if err := out.end(records); err != nil {
			return c.seen.status(), err
		}
	}
	return c.seen.status(), nil
}

// runCase gives a case's records. Among others, one that is refused is skipped.
func runCase(ctx context.Context, session *perf.Session, tc testCase, amongOthers bool) ([]record.Record, error) {
	if tc.lacking != "" {
		return tc.without(record.Skipped, tc.lacking), nil
	}
	records, err := session.Run(ctx, tc.test)
	if amongOthers && errors.Is(err, perf.ErrRefused) {
		return tc.without(record.Skipped, err.Error()), nil
	}
	for i := range records {
		records[i].Row = join(tc.row(), records[i].Row)
	}
	return records, err
}

// resultKinds says what kinds of result there have been.
type resultKinds struct {
	measured, corrupt, failed bool
}

func (o resultKinds) status() int {
	switch {
	case o.corrupt:
		return exitCorrupt
	case o.failed || !o.measured:
		return exitUnmeasured
	}
	return exitOK
}

// note counts a case's records, and tells a person of those with no figure.
func (c *command) note(tc testCase, records []record.Record) {
	for _, r := range records {
		switch r.Status {
		case record.Measured, record.Verified:
			c.seen.measured = true
		case record.Invalid:
			c.seen.failed = true
		case record.Corrupt:
			c.seen.corrupt = true
			fmt.Fprintf(c.stderr, "%s: %s: CORRUPT: %s\n", program, tc.title(), r.Reason)
		case record.Skipped:
			c.warn(tc.title() + ": skipped: " + r.Reason)
		}
	}
}

func (c *command) probe(ctx context.Context, session *perf.Session) error {
	r, err := session.Probe(ctx)
	if err != nil {
		return err
	}
	if c.json {
		return jsonOutput{c.stdout}.end([]record.Record{r})
	}
	p := r.Launch.Before
	for i, seconds := range []float64{p.PingPong, p.Memcpy, p.Socket} {
		if seconds > 0 && err == nil {
			name := []string{"ping-pong", "memcpy", "socket"}[i]
			_, err = fmt.Fprintf(c.stdout, "%-10s %s\n", name, record.FormatValue(seconds, record.Seconds))
		}
	}
	return err
}

func kindOf(name string) (perf.Kind, bool) {
	kinds := perf.Kinds()
	if i := slices.IndexFunc(kinds, func(k perf.Kind) bool { return k.Name == name }); i >= 0 {
		return kinds[i], true
	}
	return perf.Kind{Metric: record.Latency}, false
}
