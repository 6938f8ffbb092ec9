package measure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// Witness keeps the programs and libraries that were launched, and warns when
// they are not the builds that the user meant.
type Witness struct {
	Programs []result.Program

	warnings []string
	first    map[*Target]string // the fingerprint of the build that ran first
	same     []string           // tests whose base and candidate did not differ
}

func (w *Witness) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(w.warnings, warning) {
		w.warnings = append(w.warnings, warning)
	}
}

// saw takes note of a target's first launch of a build.
func (w *Witness) saw(ctx context.Context, t *Target, build Build, e ends, version string, libraries []record.Library) {
	var fingerprint []string
	for _, spec := range []launch.Spec{e.client, e.server} {
		if spec.Argv == nil {
			continue
		}
		program := w.program(ctx, t, build, spec)
		program.Version = cmp.Or(program.Version, version)
		program.Libraries = provenance.Merge(program.Libraries, libraries)
		fingerprint = append(fingerprint, cmp.Or(program.BuildID, program.Path))
		if t.Test.Engine == nil {
			fingerprint = append(fingerprint, inputs(spec, build.Prefix)...)
		}
	}
	for _, library := range libraries {
		fingerprint = append(fingerprint, cmp.Or(library.BuildID, library.Path))
	}
	if build.Prefix == "" {
		return
	}
	if strays := provenance.Strays(build.Prefix, libraries); strays != nil {
		w.warn("the %s build has its own copy of %s, which was not the one loaded; set LD_LIBRARY_PATH in the test's env:",
			build.Role, strings.Join(strays, ", "))
	}
	w.compare(t, strings.Join(slices.Sorted(slices.Values(fingerprint)), " "))
}

func (w *Witness) program(ctx context.Context, t *Target, build Build, spec launch.Spec) *result.Program {
	path := spec.Argv[0]
	i := slices.IndexFunc(w.Programs, func(p result.Program) bool { return p.Role == build.Role && p.Path == path })
	if i < 0 {
		program := result.Program{Role: build.Role, Path: path}
		if t.far == nil {
			program.BuildID, program.Version = provenance.BuildID(path), provenance.Version(ctx, path, spec.Env)
		}
		i, w.Programs = len(w.Programs), append(w.Programs, program)
	}
	return &w.Programs[i]
}

// inputs identifies what else a command takes from the build, such as the
// script that an interpreter runs.
func inputs(spec launch.Spec, prefix string) []string {
	var ids []string
	for _, arg := range slices.Concat(spec.Argv[1:], spec.Env) {
		if prefix != "" && strings.Contains(arg, prefix) && !strings.HasPrefix(arg, "LD_LIBRARY_PATH=") {
			ids = append(ids, cmp.Or(provenance.BuildID(arg), strings.ReplaceAll(arg, prefix, provenance.Resolve(prefix))))
		}
	}
	return ids
}

func (w *Witness) compare(t *Target, fingerprint string) {
	if w.first == nil {
		w.first = make(map[*Target]string)
	}
	if w.first[t] == fingerprint && !slices.Contains(w.same, t.Test.Name) {
		w.same = append(w.same, t.Test.Name)
	}
	w.first[t] = fingerprint
}

// SameBuilds gives the warning for tests whose two builds ran the same files, or "".
func (w *Witness) SameBuilds() string {
	if len(w.same) == 0 {
		return ""
	}
	tests := strings.Join(w.same[:min(len(w.same), 3)], ", ")
	if more := len(w.same) - 3; more > 0 {
		tests += fmt.Sprintf(" and %d more", more)
	}
	return "base and candidate are the same file, with the same libraries, in " + tests +
		": no change to the code can show there; if that is unexpected, check the prefixes and {prefix}"
}
