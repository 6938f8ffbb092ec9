package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	// noteTime is what a run that uses UCX gives to its tables, green or not.
	noteTime = 1900 * time.Millisecond
	// tableTime is how long a launch gets to send its first messages, which is when
	// UCX prints its tables.
	tableTime = 800 * time.Millisecond
	mostNotes = 4
)

// ucxFindings is what the UCX of each side said about itself.
type ucxFindings struct {
	libraries [2]string
	configs   [2]ucxConfig
	tables    map[*suite.Test][2]protocolTables
}

// ucxLibrary gives the libucp that a side loaded in the run, or "".
func (x *explainer) ucxLibrary(role string) string {
	for _, program := range x.run.Programs {
		if path := libucp(program.Libraries); path != "" && program.Role == role {
			return path
		}
	}
	return ""
}

// noteUCX tells the run where UCX chooses differently in the two builds. That
// can matter to users at sizes, or on machines, where no timing here moved.
func (x *explainer) noteUCX(ctx context.Context) {
	x.ucx.libraries = [2]string{x.ucxLibrary(measure.Base), x.ucxLibrary(measure.Candidate)}
	if slices.Contains(x.ucx.libraries[:], "") {
		return
	}
	x.ucx.tables = make(map[*suite.Test][2]protocolTables)
	ctx, cancel := context.WithTimeout(ctx, noteTime)
	defer cancel()
	var asking sync.WaitGroup
	asking.Go(func() { x.ucx.configs = readUCXConfigs(ctx, x.ucx.libraries, [2][]string{}) })
	var changes []string
	tests := make(map[string][]string)
	for _, c := range x.caseOfEachTest() {
		tables, ok := x.protocols(ctx, x.turnTo(c))
		if !ok {
			continue
		}
		x.ucx.tables[x.target(c).Test] = tables
		for _, change := range protocolChanges(tables, record.Size{}) {
			if tests[change.text] == nil {
				changes = append(changes, change.text)
			}
			tests[change.text] = append(tests[change.text], c.Test)
		}
	}
	for _, text := range changes[:min(len(changes), mostNotes)] {
		x.run.Notes = append(x.run.Notes, fmt.Sprintf("%s (in %s).", text, words.List(tests[text], 2)))
	}
	asking.Wait()
	config := x.configDifferences(x.ucx.configs, [2]settings{})
	for _, d := range config[:min(len(config), mostNotes)] {
		x.run.Notes = append(x.run.Notes, d.text+".")
	}
}

// caseOfEachTest gives the first measured case of each test. Time may not reach
// them all, so each environment has its turn before any has a second.
func (x *explainer) caseOfEachTest() []*result.Case {
	var firsts, others []*result.Case
	tests, envs := make(map[string]bool), make(map[string]bool)
	for i := range x.run.Cases {
		c := &x.run.Cases[i]
		if tests[c.Test] || !measuredInBoth(c) {
			continue
		}
		target := x.target(c)
		if target == nil || isUCT(target.Test) {
			continue
		}
		if env := strings.Join(target.Test.Env, " "); envs[env] {
			others = append(others, c)
		} else {
			firsts, envs[env] = append(firsts, c), true
		}
		tests[c.Test] = true
	}
	return append(firsts, others...)
}

// isUCT reports whether a test drives a bare transport, which has no protocols.
func isUCT(test *suite.Test) bool {
	names := test.Command
	if test.Engine != nil {
		names = []string{test.Engine.Test}
	}
	return slices.ContainsFunc(names, func(name string) bool {
		kind, ok := catalog.Find(name)
		return ok && kind.API == catalog.UCT
	})
}

// protocols launches each side just until it has printed its tables.
func (x *explainer) protocols(ctx context.Context, target *measure.Target) (tables [2]protocolTables, ok bool) {
	if ctx.Err() != nil || isUCT(target.Test) {
		return tables, false
	}
	release, err := x.plan.Lock(ctx, target)
	if err != nil {
		return tables, false
	}
	defer release()
	hook := measure.Hook{Env: protocolEnv, EngineMessages: 1}
	for side, build := range x.builds {
		brief, cancel := context.WithTimeout(ctx, tableTime)
		inspection, _ := target.Inspect(brief, build, hook)
		cancel()
		var output []byte
		for _, end := range inspection.Ends {
			output = slices.Concat(output, end.Stderr, []byte("\n"))
		}
		if tables[side] = readProtocols(output); len(tables[side]) == 0 {
			return tables, false
		}
	}
	return tables, true
}

// ucxDifferences compares the tables and the configuration of the case's launches.
func (s *study) ucxDifferences(ctx context.Context, envs [2]settings) (protocols, config []difference) {
	was, now := s.sampled[0][base], s.sampled[0][candidate]
	libraries := [2]string{libucp(was.Libraries), libucp(now.Libraries)}
	if slices.Contains(libraries[:], "") {
		return nil, nil
	}
	ctx, cancel := context.WithDeadline(ctx, s.deadline.Add(time.Second))
	defer cancel()
	tables, ok := s.ucx.tables[s.target.Test]
	if !ok {
		tables, _ = s.protocols(ctx, s.target)
	}
	configs := s.ucx.configs
	if libraries != s.ucx.libraries || configs[base].settings == nil || union(envs[base], envs[candidate])["UCX_CONFIG_DIR"] != "" {
		configs = readUCXConfigs(ctx, libraries, [2][]string{was.Ends[0].Env, now.Ends[0].Env})
	}
	return shorten(protocolChanges(tables, s.c.Size), "protocol table"), s.configDifferences(configs, envs)
}
