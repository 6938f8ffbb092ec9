package explain

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/measure"
)

func wantTexts(t *testing.T, differences []difference, want ...string) {
	t.Helper()
	var got []string
	for _, d := range differences {
		got = append(got, d.text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func twoBuilds() *explainer {
	return &explainer{builds: [2]measure.Build{{Role: measure.Base, Prefix: "/old"}, {Role: measure.Candidate, Prefix: "/new"}}}
}

func TestLibrariesDifferUnlessTheyAreTheCodeUnderTest(t *testing.T) {
	var launches launchedPair
	launches[base].Libraries = []record.Library{
		{Path: "/old/lib/libown.so.1", BuildID: "1"}, {Path: "/usr/lib/libucp.so.0", Version: "1.13.1"}, {Path: "/usr/lib/libxpmem.so.0"},
		{Path: "/usr/lib/libz.so.1", BuildID: "2"},
	}
	launches[candidate].Libraries = []record.Library{
		{Path: "/new/lib/libown.so.1", BuildID: "3"}, {Path: "/usr/lib/libucp.so.0", Version: "1.22.0"}, {Path: "/opt/libz.so.1", BuildID: "4"},
	}
	wantTexts(t, (&study{explainer: twoBuilds(), sampled: []launchedPair{launches}}).libraries(),
		"libucp.so is now version 1.22.0, was 1.13.1",
		"Only the base loads /usr/lib/libxpmem.so.0",
		"The candidate loads /opt/libz.so.1, and the base /usr/lib/libz.so.1")
}

func TestVariablesDifferButNotByPrefixAndNeverShowASecret(t *testing.T) {
	x := twoBuilds()
	typed := [2]settings{nil, x.readSettings(candidate, []string{"API_TOKEN=xyz", "DEPTH=9"})}
	wantTexts(t, changedSettings("", [2]settings{
		x.readSettings(base, []string{"API_TOKEN=abc", "DEPTH=8", "MODE=", "OTHER=a", "PLUGINS=/old/lib", "UCX_TLS=tcp", "WIREGAUGE_JOB=1"}),
		x.readSettings(candidate, []string{"API_TOKEN=xyz", "DEPTH=9", "OTHER=b", "PLUGINS=/new/lib", "WIREGAUGE_JOB=2"}),
	}, typed, likely),
		"API_TOKEN is now ***, was set", "DEPTH is now 9, was set", "MODE is now not set, was empty", "OTHER has another value",
		"UCX_TLS is now not set, was tcp")
}

func TestAMissingUCXConfIsToldWithWhatItChanged(t *testing.T) {
	wantTexts(t, twoBuilds().configDifferences([2]ucxConfig{
		{hasFile: true, settings: []string{"UCX_BCOPY_BW=5008MBps", "UCX_TLS=all"}},
		{settings: []string{"UCX_BCOPY_BW=auto", "UCX_NEW_KNOB=y", "UCX_TLS=all"}},
	}, [2]settings{}),
		"The candidate build has no etc/ucx/ucx.conf, which sets UCX's defaults for each CPU",
		"UCX's setting UCX_BCOPY_BW is now auto, was 5008MBps")
}
