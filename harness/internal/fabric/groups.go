package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/regroup"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// The placeholders of a group's command.
const (
	hostsPlaceholder    = "{hosts}"
	hostfilePlaceholder = "{hostfile}"
	countPlaceholder    = "{count}"
)

const (
	usualGroupSize = 8
	groupTimeout   = 5 * time.Minute
	// Every group's command starts on this machine. Smaller groups are more of
	// them, so they wait their turn past this many, or as many as the full size has.
	usualAtOnce = 64
)

var errBudget = errors.New("the budget for regrouping ended")

// GroupOptions says what to run on groups of hosts.
type GroupOptions struct {
	Settings
	Command   []string    // it runs on this machine, and reaches the hosts by itself
	GroupSize int         // 0 derives it from the fleet's
	Size      record.Size // the row to judge, if not the largest
}

func (o GroupOptions) resolve() (GroupOptions, error) {
	hosts := len(o.Plan.Hosts)
	o.GroupSize = cmp.Or(o.GroupSize, min(usualGroupSize, max(2, hosts/2)))
	o.Timeout = cmp.Or(o.Timeout, groupTimeout)
	switch job := (host.Job{Spec: proc.Spec{Argv: o.Command}}); {
	case !job.Mentions(hostsPlaceholder) && !job.Mentions(hostfilePlaceholder):
		return o, fmt.Errorf("the command must say where it runs, with %s or %s, as in: mpirun -np %s --host %[1]s osu_allreduce",
			hostsPlaceholder, hostfilePlaceholder, countPlaceholder)
	case hosts < 3:
		return o, errors.New("groups can be compared only among three hosts or more")
	case o.GroupSize < 2 || o.GroupSize >= hosts:
		return o, fmt.Errorf("--group-size must be from 2 to %d, so that the %d hosts make different groups", hosts-1, hosts)
	case o.Timeout < 0:
		return o, fmt.Errorf("--timeout %v is not above zero", o.Timeout)
	}
	return o, o.checkLimits()
}

// groupCheck is one group test in progress.
type groupCheck struct {
	GroupOptions
	dir      string // for the groups' hostfiles
	rounds   int
	deadline time.Time
	// figure is the row that is judged, as the first output had it.
	figure *record.Record
	// rows has it for each size of group, since a collective may round its
	// messages to the number of ranks.
	rows map[int]*record.Record
}

// RunGroups runs a command on groups of hosts, and names the hosts that slow
// their groups down. An error is bad input.
func RunGroups(ctx context.Context, o GroupOptions) (*result.Run, error) {
	o, err := o.resolve()
	if err != nil {
		return nil, err
	}
	g := &groupCheck{GroupOptions: o, rows: make(map[int]*record.Record)}
	var remove func()
	if g.dir, remove, err = proc.TempDir("wiregauge-groups-"); err != nil {
		return nil, err
	}
	defer remove()
	run := o.newRun()
	found := regroup.Search(ctx, regroup.Fleet{
		Hosts: len(o.Plan.Hosts), Size: o.GroupSize, Threshold: o.Threshold, Round: g.round,
		Higher:   func() bool { return g.figure.Kind().Higher() },
		Screened: func() { g.deadline = time.Now().Add(o.Budget) },
	})
	if ctx.Err() != nil || found.Stopped != nil && (!errors.Is(found.Stopped, errBudget) || !found.Judged(o.GroupSize)) {
		run.Stopped = fmt.Sprint(cmp.Or(context.Cause(ctx), found.Stopped))
	}
	searched{g, found}.describe(run)
	listBadHosts(run, o.Plan.Hosts)
	run.Seconds = time.Since(run.Started).Seconds()
	return run, nil
}

func (g *groupCheck) round(ctx context.Context, groups [][]int) ([]regroup.Reading, error) {
	if !g.deadline.IsZero() && time.Now().After(g.deadline) {
		return nil, fmt.Errorf("%w after %v; raise --budget", errBudget, g.Budget)
	}
	g.rounds++
	fmt.Fprintf(g.Log, "round %d: %s of %d hosts\n", g.rounds, words.Count(len(groups), "group"), len(groups[0]))
	outputs, errs := make([]measure.Output, len(groups)), make([]*proc.Failure, len(groups))
	var launches errgroup.Group
	launches.SetLimit(cmp.Or(g.Plan.options.MaxPairs, max(usualAtOnce, len(g.Plan.Hosts)/g.GroupSize)))
	for i, members := range groups {
		launches.Go(func() error {
			path := filepath.Join(g.dir, "hosts-"+strconv.Itoa(i))
			if err := os.WriteFile(path, []byte(strings.Join(g.names(members), "\n")+"\n"), 0o644); err != nil {
				return err
			}
			outputs[i], errs[i] = measure.Run(ctx, measure.Spec{
				Client: measure.Part{Host: host.Here(), Job: g.job(members, path)}, Timeout: g.Timeout, Read: format.Options{Size: g.Size},
			})
			return nil
		})
	}
	if err := cmp.Or(launches.Wait(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	readings := make([]regroup.Reading, len(groups))
	for i, members := range groups {
		readings[i] = g.read(len(members), outputs[i].Records, errs[i])
		readings[i].Hosts = members
	}
	return readings, nil
}

// names gives a group's hosts in the hostfile's order, which is usually that of the racks.
func (g *groupCheck) names(members []int) (names []string) {
	for _, number := range slices.Sorted(slices.Values(members)) {
		names = append(names, host.Address(g.Plan.Hosts[number]))
	}
	return names
}

func (g *groupCheck) job(members []int, path string) host.Job {
	return host.Job{Spec: proc.Spec{Argv: g.Command}}.Fill(countPlaceholder, strconv.Itoa(len(members))).
		Fill(hostfilePlaceholder, path).Fill(hostsPlaceholder, strings.Join(g.names(members), ","))
}

// read takes a group's figure from its launch.
func (g *groupCheck) read(hosts int, records []record.Record, err *proc.Failure) regroup.Reading {
	if failure := failureOf(records, err); failure != nil {
		return regroup.Reading{Failure: failure}
	}
	records = slices.DeleteFunc(records, func(r record.Record) bool {
		return !r.Primary || r.Status != record.Measured || !record.Usable(r.Value) || g.Size.Known() && r.Size != g.Size ||
			g.figure != nil && (r.Test != g.figure.Test || r.Metric != g.figure.Metric)
	})
	if i := slices.IndexFunc(records, func(r record.Record) bool { return r.Better == record.Unknown }); i >= 0 {
		return regroup.Reading{Failure: &flow.Failure{Cause: "the output does not say which way " + records[i].Metric + " improves; have the command print records"}}
	}
	if g.rows[hosts] == nil && len(records) > 0 {
		largest := slices.MaxFunc(records, func(a, b record.Record) int { return cmp.Compare(a.Size.Int64(), b.Size.Int64()) })
		g.figure, g.rows[hosts] = cmp.Or(g.figure, &largest), &largest
	}
	row := g.rows[hosts]
	for _, r := range records {
		if r.Row == row.Row && r.Size == row.Size {
			return regroup.Reading{Value: r.Value}
		}
	}
	cause := "the command printed no figure"
	if size := cmp.Or(row, &record.Record{Size: g.Size}).Size; size.Known() {
		cause += " for " + size.String()
	}
	return regroup.Reading{Failure: &flow.Failure{Cause: cause}}
}
