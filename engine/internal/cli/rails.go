package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/engine/internal/rails"
	"github.com/wiregauge/wiregauge/engine/perf"
	"github.com/wiregauge/wiregauge/engine/record"
)

// maxLocalRanks keeps -l within a few GiB of memory.
const maxLocalRanks = 64

func (s *spec) railFlags(fs *pflag.FlagSet) {
	t := &s.test
	fs.Func("rails", "spread messages over the interfaces, addresses, subnets or RDMA devices in `LIST`", func(text string) error {
		t.Rails = nil
		for name := range strings.SplitSeq(text, ",") {
			t.Rails = append(t.Rails, strings.TrimSpace(name))
		}
		return rails.Check(t.Rails, "")
	})
	choice(fs, "policy", "the `POLICY` that picks each message's rail, by default the first", &t.Policy, rails.RoundRobin, rails.Random)
}

func (s *settings) allToAllFlags(fs *pflag.FlagSet) {
	choice(fs, "inject", "plant a `FAULT`, to see it caught", &s.inject, rails.FlippedByte, rails.StuckSelector)
}

func (s *settings) allToAll() bool { return s.test.Name == perf.AllToAllName }

// startAllToAll leads ranks that it starts here, or servers.
func (c *command) startAllToAll(ctx context.Context) (int, error) {
	if c.loopback {
		ranks := *cmp.Or(c.ranks, new(2))
		if ranks > maxLocalRanks {
			return exitUsage, usagef("-l starts at most %d ranks, not %d; use a launcher for more", maxLocalRanks, ranks)
		}
		return c.leadAllToAll(ctx, ranks, perf.Loopback)
	}
	servers := c.servers
	return c.leadAllToAll(ctx, len(servers)+1, func(o perf.Options) (*perf.Session, error) {
		address := servers[0]
		servers = servers[1:]
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), strconv.Itoa(c.port))
		}
		return perf.Dial(ctx, address, o)
	})
}

// leadAllToAll is rank 0, which calls open once for each of the others.
func (c *command) leadAllToAll(ctx context.Context, ranks int, open func(perf.Options) (*perf.Session, error)) (int, error) {
	test, err := c.allToAllTest(ranks)
	if err != nil {
		return exitUsage, err
	}
	var sessions []*perf.Session
	for range ranks - 1 {
		session, err := open(c.options)
		if err != nil {
			return exitUnmeasured, fmt.Errorf("rank %d: %w", len(sessions)+1, err)
		}
		defer session.Close()
		sessions = append(sessions, session)
	}
	records, err := test.Run(ctx, sessions...)
	if err != nil {
		return exitUnmeasured, fmt.Errorf("%s: %w", perf.AllToAllName, err)
	}
	var seen resultKinds
	for _, r := range records {
		seen.measured = seen.measured || r.Status == record.Verified
		seen.corrupt = seen.corrupt || r.Status == record.Corrupt
	}
	return seen.status(), c.printLayers(records)
}

func (c *command) allToAllTest(ranks int) (*perf.AllToAll, error) {
	t := c.test
	switch asked := cmp.Or(t.Driver, t.Transport); {
	case c.ranks != nil && *c.ranks != ranks:
		return nil, usagef("--ranks says %d, but there are %d", *c.ranks, ranks)
	case len(c.batchFiles) > 0:
		return nil, usagef("%s takes no batch file", perf.AllToAllName)
	case t.Device != "" || asked == "verbs" && len(t.Rails) == 0:
		return nil, usagef("%s takes its devices from --rails", perf.AllToAllName)
	case asked != "" && asked != "tcp" && asked != "verbs":
		return nil, usagef("%s runs over tcp or verbs, not %s", perf.AllToAllName, asked)
	}
	test := &perf.AllToAll{
		Rails: t.Rails, Policy: t.Policy, Sizes: c.sizes, Iterations: t.Iterations,
		Options: t.Options, Inject: c.inject,
	}
	if len(test.Sizes) == 0 {
		test.Sizes = t.Pieces // it has no scattered messages, so -s can only mean sizes
	}
	return test, test.Check(ranks)
}

func (c *command) printLayers(records []record.Record) error {
	switch {
	case c.json:
		return jsonOutput{c.stdout}.end(records)
	case c.csv:
		rows := [][]string{{"layer", "status", "faults", "evidence"}}
		for _, r := range records {
			rows = append(rows, []string{r.Row, string(r.Status), fmt.Sprintf("%.0f", r.Value), r.Reason})
		}
		return csv.NewWriter(c.stdout).WriteAll(rows)
	}
	var b strings.Builder
	for _, r := range records {
		status := string(r.Status)
		if r.Status == record.Corrupt {
			status = strings.ToUpper(status)
		}
		b.WriteString(wrap(fmt.Sprintf("%-11s%-10s", r.Row, status), strings.Fields(r.Reason)))
	}
	_, err := fmt.Fprint(c.stdout, &b)
	return err
}
