package stored_test

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jstemmer/go-junit-report/v2/junit"

	"github.com/wiregauge/wiregauge/engine/record"
)

// report is what a job reads of a results.json.
type report struct {
	Schema int
	Cases  []struct {
		ID, Instance, Metric, Unit, Verdict, Compared string
		Value, Reference                              float64
		Samples                                       []record.Sample
	}
}

const resultsFile = "wiregauge-out/results.json"

func (f folder) report() report {
	f.t.Helper()
	return decode[report](f.t, read(f.t, f.path(resultsFile)))
}

func TestOldResultsCanBeAcceptedAndRecorded(t *testing.T) {
	for _, release := range releases {
		for _, name := range []string{"results-saved.json", "results-launched.json"} {
			t.Run(release+"/"+name, func(t *testing.T) {
				t.Parallel()
				f := newFolder(t)
				results := fixture(release, name)
				f.wiregauge(0, "baseline", "accept", results, "--all", "--reason", "from an old run")
				f.wiregauge(0, "baseline", "record", results)
				f.requireLaunchesOf(decode[report](t, read(t, results)))
			})
		}
	}
}

// requireLaunchesOf requires that the baselines are the run's measured cases.
func (f folder) requireLaunchesOf(run report) {
	type baseline struct {
		ID      string
		Samples []record.Sample
	}
	want := make(map[string][]record.Sample)
	for _, c := range run.Cases {
		if len(c.Samples) > 0 {
			want[c.ID] = c.Samples
		}
	}
	got := make(map[string][]record.Sample)
	for _, b := range decode[[]baseline](f.t, f.wiregauge(0, "baseline", "show", "1", "--json")) {
		got[b.ID] = b.Samples
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
		f.t.Errorf("(-results.json +stored):\n%s", diff)
	}
}

func TestAJobReadsTheSameReports(t *testing.T) {
	for _, release := range releases {
		f := newFolder(t)
		db := placeDatabase(f, release, f.thisMachine())
		f.wiregauge(1, "check", "--results", "latency-slow.log", "--filter", "osu_latency", "--db", db)

		old := read(t, fixture(release, "results-saved.json"))
		if diff := cmp.Diff(decode[report](t, old), f.report(), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			t.Errorf("results.json (-%s +today):\n%s", release, diff)
		}
		has := keys("", decode[any](t, read(t, f.path(resultsFile))))
		for _, key := range keys("", decode[any](t, old)) {
			// Today's run is outside a repository, and so has no source to name.
			if !slices.Contains(has, key) && !strings.HasPrefix(key, ".source.") {
				t.Errorf("results.json has lost %s since %s", key, release)
			}
		}

		want := junitNames(t, fixture(release, "junit-saved.xml"))
		if diff := cmp.Diff(want, junitNames(t, f.path("wiregauge-out/junit.xml"))); diff != "" {
			t.Errorf("junit.xml (-%s +today):\n%s", release, diff)
		}
	}
}

// keys lists the paths in a JSON value, with the type that each holds.
func keys(path string, value any) []string {
	found := []string{fmt.Sprintf("%s %T", path, value)}
	switch v := value.(type) {
	case map[string]any:
		for key, inner := range v {
			found = append(found, keys(path+"."+key, inner)...)
		}
	case []any:
		for _, inner := range v {
			found = append(found, keys(path+"[]", inner)...)
		}
	}
	return found
}

// junitNames gives the names by which a CI system follows tests from build to build.
func junitNames(t *testing.T, path string) (names []string) {
	var suites junit.Testsuites
	check(t, xml.Unmarshal([]byte(read(t, path)), &suites))
	for _, suite := range suites.Suites {
		for _, c := range suite.Testcases {
			names = append(names, fmt.Sprintf("%s|%s|%s failed=%t", suite.Name, c.Classname, c.Name, c.Failure != nil))
		}
	}
	return names
}
