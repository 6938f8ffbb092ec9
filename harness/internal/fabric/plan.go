package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/pattern"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/ibnet"
	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const topoAware = "topo-aware"

// Patterns lists the patterns. The first is the default.
var Patterns = []string{"one-to-one", "one-to-many", "many-to-one", topoAware, "quick"}

var byHostCount = map[string]func(hosts int) pattern.Plan{
	"one-to-one":  pattern.OneToOne,
	"one-to-many": pattern.OneToMany,
	"many-to-one": pattern.ManyToOne,
	"quick":       pattern.Quick,
}

// maxConfigBytes holds every ordered pair of 4,096 hosts.
const maxConfigBytes = 192 << 20

// PlanOptions says which pairs to run.
type PlanOptions struct {
	Hostfile string
	Pattern  string
	Config   string // a file of rounds, which takes the pattern's place
	MaxPairs int    // 0 is no cap
	Devices  []string

	Ibstat, Ibnetdiscover string
	Routes                string // the switches' forwarding tables
	MinDist, MaxDist      int
}

// Plan is the hosts and their rounds.
type Plan struct {
	Hosts    []string
	Warnings []string
	options  PlanOptions
	whole    pattern.Plan   // before the cap
	network  *ibnet.Network // nil where the cabling is not known
}

// NewPlan reads the files that the options name.
func NewPlan(o PlanOptions) (p *Plan, err error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	p = &Plan{options: o}
	if p.Hosts, err = host.ReadHostfile(o.Hostfile); err != nil {
		return nil, err
	}
	if len(p.Hosts) < 2 {
		return nil, fmt.Errorf("%s: %s is the only host, and a pair needs two; a repeated name counts once", o.Hostfile, p.Hosts[0])
	}
	if o.Ibnetdiscover != "" {
		if err := p.readNetwork(); err != nil {
			return nil, err
		}
	}
	switch name := strings.ToLower(o.Pattern); {
	case o.Config != "":
		err = p.readConfig()
	case name == topoAware:
		err = p.pairByDistance()
	default:
		p.whole = byHostCount[name](len(p.Hosts))
	}
	return p, err
}

func (o PlanOptions) check() error {
	switch name := strings.ToLower(o.Pattern); {
	case o.Hostfile == "":
		return errors.New("--hostfile is needed: a file with a host on each line")
	case !slices.Contains(Patterns, name):
		return fmt.Errorf("unknown pattern %q; use one of %s", o.Pattern, strings.Join(Patterns, ", "))
	case o.MaxPairs < 0:
		return fmt.Errorf("--max-pairs %d is negative; leave it out for no cap", o.MaxPairs)
	case o.Ibnetdiscover == "" && (o.Ibstat != "" || o.Routes != "" || name == topoAware && o.Config == ""):
		return errors.New("the topology needs --ibnetdiscover FILE, the output of ibnetdiscover")
	case o.MinDist < 0 || o.MinDist > o.MaxDist:
		return fmt.Errorf("--min-dist %d must be from 0 to --max-dist, which is %d", o.MinDist, o.MaxDist)
	case len(o.Devices) > 1 && slices.Contains(o.Devices, AllDevices):
		return errors.New("--device takes either all or a list of adapters")
	case slices.Contains(o.Devices, "") || len(slices.Compact(slices.Sorted(slices.Values(o.Devices)))) < len(o.Devices):
		return fmt.Errorf("--device %s has an empty or a repeated name", strings.Join(o.Devices, ","))
	}
	return nil
}

func (p *Plan) readNetwork() (err error) {
	if p.network, err = ibnet.Read(p.options.Ibnetdiscover, p.options.Ibstat, p.Hosts); err != nil {
		return err
	}
	o := p.options
	if len(o.Devices) > 0 && o.Devices[0] != AllDevices && !p.network.Restrict(o.Devices) {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s does not say which adapters are %s, so distances are between each host's nearest adapters; "+
			"an --ibstat file that holds ibstat's own output names them", o.Ibnetdiscover, strings.Join(o.Devices, ", ")))
	}
	if o.Routes != "" {
		warning, err := p.network.ReadRoutes(o.Routes)
		if err != nil {
			return err
		} else if warning != "" {
			p.Warnings = append(p.Warnings, warning)
		}
	}
	var absent []string
	for i, host := range p.Hosts {
		if !p.network.Found(i) {
			absent = append(absent, host)
		}
	}
	if len(absent) > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("not in %s, so in no %s pair and under no known switch: %s",
			p.options.Ibnetdiscover, topoAware, words.List(absent, shownHosts)))
	}
	return nil
}

func (p *Plan) readConfig() (err error) {
	var unreadable error
	lines := func(yield func(string) bool) { unreadable = textfile.EachLine(p.options.Config, maxConfigBytes, yield) }
	p.whole, err = pattern.Parse(p.options.Config, lines, len(p.Hosts))
	return cmp.Or(unreadable, err)
}

func (p *Plan) pairByDistance() error {
	o := p.options
	farthest := min(o.MaxDist, p.network.Farthest())
	rounds := slices.Collect(pattern.ByDistance(p.network.Hosts(), p.network.Distance, o.MinDist, farthest))
	if len(rounds) == 0 {
		return fmt.Errorf("no two hosts are from %d to %d links apart; two on one switch are 2 apart", o.MinDist, o.MaxDist)
	}
	p.whole = slices.Values(rounds)
	return nil
}

// Rounds gives the rounds under the cap, for hosts with that many adapters.
func (p *Plan) Rounds(adapters int) pattern.Plan {
	return pattern.Split(p.whole, p.options.MaxPairs, adapters)
}
