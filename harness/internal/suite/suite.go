// Package suite reads the suite file: which tests to run, and what they must
// achieve. docs/suite.md shows its use, and ci/suite.schema.json describes each key.
package suite

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/ci"
	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/format"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

// The limits on a suite's size.
const (
	// MaxBytes bounds the file.
	MaxBytes    = 1 << 20
	maxExpanded = 32 << 20 // the text of every case, written out
	maxCases    = 20000    // tests times sizes
)

const (
	defaultThreshold = 0.05
	defaultTimeout   = time.Minute
	// AllDevices stands for every adapter, as a test's only device.
	AllDevices = "all"
)

// Suite is a suite file.
type Suite struct {
	Path      string // "" for the embedded suite
	Threshold float64
	Relax     Relax
	Waivers   Waivers
	Tests     []*Test
}

// Waivers says which waivers in a pull request's commits the suite accepts.
type Waivers string

// The choices.
const (
	AnyWaiver    Waivers = "any"
	NamedWaivers Waivers = "named" // none with a wildcard
	NoWaivers    Waivers = "off"
)

// Test is one entry of a suite. It has an Engine, a Command or, if it only
// gives limits to saved results, neither.
type Test struct {
	Name  string
	Where string // file:line

	Engine  *catalog.Params // a test that wiregauge-engine runs
	Command []string
	Server  []string
	Format  string
	Extract []format.Extract
	Env     []string // NAME=value, sorted

	Sizes    []record.Size
	Devices  []string
	Hosts    []string // the server's, then the client's
	Launcher []string // its name, then its own arguments
	Timeout  time.Duration
	Optional bool // it may be skipped where its adapter, GPU or transport is absent
	Counted  bool // it is the one of a test's Parts that the engine counts

	Metrics   []string                 // gated against a baseline or base build; nil leaves it to the output
	Better    map[string]record.Better // where metric: gives a direction, by the name in lower case
	Threshold float64
	Limits    map[string]result.Limits // by metric
}

// Load reads a suite file, or with "" the embedded suite.
func Load(path string) (*Suite, error) {
	if path == "" {
		return Parse("", "the default suite", ci.DefaultSuite)
	}
	text, err := textfile.Read(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, path, text)
}

// Empty gives a suite with no tests and the default settings.
func Empty() *Suite {
	return &Suite{Threshold: defaultThreshold, Relax: DefaultRelax(), Waivers: NamedWaivers}
}

// Digest identifies what the test measures. It leaves out what can change
// without changing a case's figure: the name, the other sizes, the adapter,
// the hosts' names, and what is demanded. Stored baselines hold digests, so
// the same test must give the same one in every release.
func (t *Test) Digest() string {
	params := struct {
		Engine  *catalog.Params `json:"engine,omitempty"`
		Command []string        `json:"command,omitempty"`
		Server  []string        `json:"server,omitempty"`
		Env     []string        `json:"env,omitempty"`
		Hosts   int             `json:"hosts,omitempty"`
		Figures []string        `json:"figures,omitempty"`
	}{t.Engine, t.Command, t.Server, t.Env, len(t.Hosts), nil}
	if t.Format == format.Time {
		params.Figures = []string{format.Time}
	}
	for _, e := range t.Extract {
		params.Figures = append(params.Figures, fmt.Sprintln(e.Metric.Name, e.Metric.Unit, e.Scale, e.Pattern))
	}
	slices.Sort(params.Figures)
	text, _ := json.Marshal(params) // strings and whole numbers cannot fail
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// EachSize gives the sizes that the test is launched at. One that names none is
// launched once, at a size that is not known.
func (t *Test) EachSize() []record.Size {
	if t.Sizes == nil {
		return []record.Size{{}}
	}
	return t.Sizes
}
