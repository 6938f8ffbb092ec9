package store

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// onInstances gives a saved case on each instance of a list such as "mlx5_0=100 mlx5_1=400".
func onInstances(list string) (cases []result.Case) {
	for item := range strings.FieldsSeq(list) {
		name, figure, _ := strings.Cut(item, "=")
		value, _ := strconv.ParseFloat(figure, 64)
		c := result.Case{Subject: result.Subject{Key: savedKey("a"), Instance: name, Unit: record.Seconds}}
		c.Samples = []record.Sample{{Value: value}}
		cases = append(cases, c)
	}
	return cases
}

// ownKind gives the baseline of one instance, and whether its kind was guessed.
func (p project) ownKind(instance string) (stored result.Stored, guessed bool) {
	set, c := p.open(onMain), onInstances(instance)[0]
	stored = must(set.Lookup(c.Key, seconds))(p.T)
	stored = set.ForInstance(stored, &c.Subject, c.Samples[0].Value)
	return stored, len(set.Warnings()) > 0
}

func TestAnInstanceIsJudgedAgainstItsOwnKind(t *testing.T) {
	const (
		adapters = "a0=100 a1=101 a2=400"
		hosts    = "n1:a0=100 n1:a1=400 n2:a0=101 n2:a1=401"
	)
	for name, tc := range map[string]struct {
		stored, instance string
		want             []float64
		guessed          bool
	}{
		"the slow one":                {adapters, "a2=400", []float64{400}, false},
		"one that fell to the other":  {adapters, "a0=400", []float64{100, 101}, false},
		"renamed":                     {adapters, "ib2=398", []float64{400}, true},
		"renamed, between two kinds":  {adapters, "ib0=300", []float64{100, 101}, true},
		"renamed, faster than all":    {adapters, "ib0=50", []float64{100, 101}, true},
		"another host's adapter":      {hosts, "n9:a0=400", []float64{100, 101}, false},
		"a log that names no host":    {hosts, "a1=100", []float64{400, 401}, false},
		"three kinds":                 {"a=10 b=10.1 c=20 d=20.2 e=100", "c=100", []float64{20, 20.2}, false},
		"a small but plain gap":       {"a=100 b=100 c=101 d=100 e=101 f=100 g=115", "g=115", []float64{115}, false},
		"like hosts":                  {"n1=100 n2=103 n3=98", "n9=400", []float64{100, 103, 98}, false},
		"two that noise may part":     {"n1=100 n2=115", "n1=100", []float64{100, 115}, false},
		"stored with no names at all": {"=100 =400", "a0=100", []float64{100, 400}, false},
	} {
		p := newProject(t)
		p.refresh(onMain, onInstances(tc.stored)...)
		stored, guessed := p.ownKind(tc.instance)
		if got := judge.Values(stored.Samples); !slices.Equal(got, tc.want) || guessed != tc.guessed {
			t.Errorf("%s: got %v, guessed %v; want %v, %v", name, got, guessed, tc.want, tc.guessed)
		}
	}
}

func TestANoisyFleetIsOfOneKind(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, hosts := range []int{2, 4, 16, 200} {
		const fleets = 200
		parted := 0
		for range fleets {
			var samples []record.Sample
			for host := range hosts {
				samples = append(samples, record.Sample{Value: math.Exp(0.05 * rng.NormFloat64()), Instance: fmt.Sprint("n", host)})
			}
			if kindsOf(samples, seconds) != nil {
				parted++
			}
		}
		if parted > fleets/20 {
			t.Errorf("%d of %d fleets of %d were parted", parted, fleets, hosts)
		}
	}
}

func TestRecordedRunsShowTheNoiseOfAKind(t *testing.T) {
	p := newProject(t)
	p.refresh(onMain, onInstances("a0=100 a1=400")...)
	p.record(onMain, onInstances("=102 =402")...)
	p.record(onMain, onInstances("a0=103")...)
	p.record(onMain, onInstances("a0=404 a1=405")...)
	stored, _ := p.ownKind("a1=400")
	if got := judge.Values(slices.Concat(stored.Runs...)); !slices.Equal(got, []float64{402, 405}) {
		t.Errorf("got %v", got)
	}
}

func TestARefreshIsRefusedIfOneInstanceIsWorseThanItsKind(t *testing.T) {
	p := newProject(t)
	p.Force = false
	p.refresh(onMain, onInstances("a=100 b=101 c=400 d=401 e=402")...)
	p.refresh(onMain, onInstances("a=101 b=100 c=401 d=400 e=402")...)
	_, err := p.Refresh(t.Context(), runAt(onMain, onInstances("a=400 b=101 c=400 d=401 e=402")...))
	if refusal, ok := errors.AsType[*Refusal](err); !ok || !refusal.Found {
		t.Errorf("got %v", err)
	}
}
