//go:build lab

package lab

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// judged is a case of results.json.
type judged struct {
	ID, Instance, Verdict, Compared, Class, Placement, Reason string
	Value, Change, Threshold                                  float64
	Limits                                                    struct{ Min float64 }
	Relaxed                                                   []string
	TooFew                                                    bool `json:"too_few_launches"`
}

const store = "baselines.db"

// gate runs the harness on one suite, with a store of its own.
type gate struct {
	*testing.T
	dir   string
	flags []string
}

func newGate(t *testing.T, suite, filter string) gate {
	dir := t.TempDir()
	return gate{t, dir, []string{
		"--suite", write(t, filepath.Join(dir, "suite.yaml"), suite), "--filter", filter,
		"--db", filepath.Join(dir, store), "--candidate", "/usr",
	}}
}

// shipped gives a suite from ci/suites, cut to an emulator's speed.
func shipped(t *testing.T, name, filter string) gate {
	text := read(t, testenv.Root(), "ci/suites", name)
	return newGate(t, regexp.MustCompile(`--iters=\d+`).ReplaceAllString(text, "--iters=5"), filter)
}

func (g gate) check(env []string, flags string) (code int, cases []judged) {
	g.Helper()
	out := testenv.Run(g.T, "", env, slices.Concat([]string{"wiregauge", "check", "--out", g.dir}, strings.Fields(flags), g.flags)...)
	if out.Code == 2 {
		g.Fatal(out)
	}
	g.Cleanup(func() {
		if g.Failed() {
			g.Logf("check %s: %s", flags, out)
		}
	})
	return out.Code, decode[struct{ Cases []judged }](g.T, read(g.T, g.dir, "results.json")).Cases
}

// untilMeasured repeats a run until every case has had a good launch. It gives more
// time only if that was short: each further launch may lose the clock, and so its case.
func (g gate) untilMeasured(budget time.Duration, run func(budgetFlag string) (measured, short bool)) {
	g.Helper()
	given := budget
	for range 2 * attempts {
		measured, short := run(fmt.Sprint("--budget ", given))
		if measured {
			return
		} else if short {
			given += budget
		}
	}
	g.Fatalf("some case was not measured in %d runs", 2*attempts)
}

func (c judged) unlaunched() bool { return (c.Verdict == "inconclusive" || c.TooFew) && c.Value == 0 }

// refreshAndCheck makes a baseline, and wants each id measured near both
// adapters and set against it. Any verdict will do at an emulator's noise, and
// at its speed so will too few launches to confirm one.
func (g gate) refreshAndCheck(budget time.Duration, ids ...string) {
	g.Helper()
	g.untilMeasured(budget, func(flag string) (bool, bool) {
		out := expect(g.T, 0, nil, "wiregauge baseline refresh --reason lab --force --partial "+flag, g.flags...)
		listed := strings.Fields(expect(g.T, 0, nil, "wiregauge baseline list --db", filepath.Join(g.dir, store)).Stdout)
		return !slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(listed, id) }), !clockLost.MatchString(out.Stdout + out.Stderr)
	})
	measured := make(map[[2]string]bool)
	g.untilMeasured(budget, func(flag string) (bool, bool) {
		_, cases := g.check(nil, flag+" --require-baseline")
		junit := read(g.T, g.dir, "junit.xml")
		for _, c := range cases {
			if c.unlaunched() || clockLost.MatchString(c.Reason) {
				continue
			}
			named := regexp.MustCompile(`name="` + c.ID + ` [^"]*` + c.Instance).MatchString(junit)
			if !slices.Contains(ids, c.ID) || !named || c.Verdict == "error" && !c.TooFew || c.Value <= 0 || c.Compared != "stored" ||
				c.Placement != "same-node" || !strings.HasSuffix(c.Class, "+rxe") || !slices.Equal(c.Relaxed, []string{"sandybridge"}) {
				g.Fatalf("got %+v; in junit.xml: %t", c, named)
			}
			measured[[2]string{c.ID, c.Instance}] = true
		}
		return !slices.ContainsFunc(ids, func(id string) bool {
			return !measured[[2]string{id, "rxe0"}] || !measured[[2]string{id, "rxe1"}]
		}), slices.ContainsFunc(cases, func(c judged) bool { return c.unlaunched() && !measured[[2]string{c.ID, c.Instance}] })
	})
}

func TestPerftestSuite(t *testing.T) {
	filter, ids := "write", []string{"ib-loopback/write/65536"}
	if !testing.Short() {
		filter, ids = ".", append(ids, "ib-loopback/read/65536", "ib-loopback/send/65536")
	}
	g := shipped(t, "ib-loopback.yaml", filter)
	g.refreshAndCheck(time.Duration(len(ids))*5*time.Second, ids...)

	buildTap(t)
	g.untilMeasured(time.Millisecond, func(flag string) (bool, bool) {
		_, cases := g.check([]string{"LD_PRELOAD=" + tapLibrary, "TAP_DELAY=900000"}, flag)
		i := slices.IndexFunc(cases, func(c judged) bool { return c.Value > 0 })
		if i >= 0 && (cases[i].Change < 0.5 || cases[i].Verdict == "pass") {
			t.Errorf("a request that takes a second is not seen to be slower: %+v", cases[i])
		}
		return i >= 0, false
	})
}

func TestAllSizesSuite(t *testing.T) {
	fullPassOnly(t)
	var ids []string
	// Below 1 KiB the emulator can be so slow that perftest prints 0.00.
	for size := 1 << 10; size <= 8<<20; size *= 2 {
		ids = append(ids, fmt.Sprint("ib-loopback-all/write/", size))
	}
	g := shipped(t, "ib-loopback-all-sizes.yaml", `write/\d{4,}$`)
	g.refreshAndCheck(20*time.Second, ids...)
}

func TestEngineSuite(t *testing.T) {
	fullPassOnly(t)
	var ids []string
	for _, op := range []string{"write", "read", "send"} {
		ids = append(ids, "verbs/"+op+"_bw/65536", "verbs/"+op+"_lat/8")
	}
	g := shipped(t, "ib-loopback-engine.yaml", ".")
	g.refreshAndCheck(15*time.Second, ids...)
}

func TestRelaxation(t *testing.T) {
	g := newGate(t, `version: 1
threshold: 5%
tests:
  - name: impossible
    engine: {test: put_bw, driver: verbs, sizes: [8], iterations: 10}
    device: rxe0
    limits: {bandwidth: {min: 8 TB/s}}
`, ".")
	if code, cases := g.check(nil, "--budget 5m"); code != 1 || cases[0].Verdict != "regression" ||
		!slices.Equal(cases[0].Relaxed, []string{"sandybridge"}) || cases[0].Threshold != 0.1 || cases[0].Limits.Min != 4e12 {
		t.Errorf("near the adapter: exit %d, %+v", code, cases)
	}
	if code, cases := g.check(nil, "--budget 5m --cpus 0,1"); code != 0 || cases[0].Verdict != "advisory" ||
		!slices.Equal(cases[0].Relaxed, []string{"sandybridge", "far-socket"}) ||
		!strings.Contains(read(t, g.dir, "summary.md"), "rxe0 is on socket 1") {
		t.Errorf("on the far socket: exit %d, %+v", code, cases)
	}
}
