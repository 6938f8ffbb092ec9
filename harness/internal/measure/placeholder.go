package measure

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// gpuMark stands for {gpu} until the whole job is known, on which its spelling depends.
const gpuMark = "\x00gpu\x00"

// expand fills in the placeholders for one end, with {device} spelt as given.
// Where the suite adds a port itself, as in {device}:1, it is the bare name.
func (t *Target) expand(texts []string, build Build, e end, device string) []string {
	const deviceMark = "\x00device\x00"
	serverCPUs := t.CPUs
	if t.Remote() && t.server().cpus != nil {
		serverCPUs = t.server().cpus
	}
	values := map[string]string{
		suite.Prefix: build.Prefix, suite.Port: host.Port, suite.Size: t.Size.Digits(),
		suite.Device: deviceMark, suite.GPU: gpuMark, suite.ServerHost: t.server().host.Address,
		suite.ServerCPU: strconv.Itoa(serverCPUs[0]), suite.ClientCPU: strconv.Itoa(t.CPUs[len(t.CPUs)-1]),
	}
	texts = suite.Expand(texts, values)
	for i, text := range texts {
		texts[i] = strings.ReplaceAll(strings.ReplaceAll(text, deviceMark+":", e.adapter.Name+":"), deviceMark, device)
	}
	return texts
}

// deviceAsNamed gives the adapter with its port if the suite named one.
func (t *Target) deviceAsNamed(e end) string {
	if t.portNamed {
		return e.adapter.UCXName()
	}
	return e.adapter.Name
}

var (
	ucxPerftest = regexp.MustCompile(`\bucx_perftest\b`)
	perftest    = regexp.MustCompile(`\bib_(write|read|send|atomic)_(bw|lat)\b`)
)

// command gives an end's arguments. UCX knows an adapter only with its port, and
// perftest only without, so each gets {device} in its own spelling.
func (t *Target) command(argv []string, build Build, e end) []string {
	switch {
	case slices.ContainsFunc(argv, ucxPerftest.MatchString):
		return t.expand(argv, build, e, e.adapter.UCXName())
	case !slices.ContainsFunc(argv, perftest.MatchString):
		return t.expand(argv, build, e, t.deviceAsNamed(e))
	}
	argv = t.expand(argv, build, e, e.adapter.Name)
	if e.adapter.Port <= 1 {
		return argv
	}
	// A later -i of the suite's own wins over this one.
	at := slices.IndexFunc(argv, func(arg string) bool { return perftest.FindString(arg) == filepath.Base(arg) })
	if at < 0 {
		t.runner.warn("%s: perftest uses port 1 of %s unless its script passes -i %d", t.Test.Name, e.adapter.Name, e.adapter.Port)
		return argv
	}
	return slices.Insert(argv, at+1, "-i", strconv.Itoa(e.adapter.Port))
}

// environment gives the test's variables for one end.
func (t *Target) environment(build Build, e end) (env []string) {
	for _, variable := range t.Test.Env {
		device := t.deviceAsNamed(e)
		if strings.HasPrefix(variable, "UCX_") {
			device = e.adapter.UCXName()
		}
		env = append(env, t.expand([]string{variable}, build, e, device)...)
	}
	return env
}
