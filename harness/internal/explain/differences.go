package explain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/provenance"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// difference is something besides the code that is not the same in both builds.
type difference struct {
	text   string
	weight weight
}

// weight says how likely a difference is to be the cause.
type weight int

const (
	unlikely weight = iota
	possible        // it is given a line of the finding
	likely          // it leads the finding
)

// mostDifferences bounds those of each kind. Two versions of UCX differ in
// hundreds of settings.
const mostDifferences = 12

// differences lists them, the likeliest cause first.
func (s *study) differences(ctx context.Context) []difference {
	first := s.sampled[0]
	envs := [2]settings{s.environment(base), s.environment(candidate)}
	// What varies from one launch to the next, such as a port, is no difference.
	for name := range maps.Keys(union(envs[base], envs[candidate])) {
		if envs[base][name] == varies || envs[candidate][name] == varies {
			delete(envs[base], name)
			delete(envs[candidate], name)
		}
	}
	typed := [2]settings{s.readSettings(base, first[base].Ends[0].Env), s.readSettings(candidate, first[candidate].Ends[0].Env)}
	protocols, config := s.ucxDifferences(ctx, envs)
	all := slices.Concat(protocols, shorten(changedSettings("", envs, typed, likely), "variable"), config, s.libraries())
	slices.SortStableFunc(all, func(a, b difference) int { return cmp.Compare(b.weight, a.weight) })
	return all
}

// settings holds values by their names, each with its "=" in front, so that an
// empty value differs from none.
type settings map[string]string

// varies stands for a value that is not the same in every launch of one build.
const varies = "varies"

func union(a, b settings) settings {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both
}

// readSettings reads NAME=VALUE. Each build's own prefix is no difference.
func (x *explainer) readSettings(side int, list []string) settings {
	values := make(settings)
	for _, entry := range list {
		if i := strings.IndexByte(entry, '='); i > 0 && !isOurs(entry) {
			values[entry[:i]] = x.withoutPrefix(side, entry[i:])
		}
	}
	return values
}

func (x *explainer) withoutPrefix(side int, text string) string {
	prefix := x.builds[side].Prefix
	if prefix == "" || prefix == "/" {
		return text
	}
	pattern := regexp.MustCompile("(" + regexp.QuoteMeta(prefix) + "|" + regexp.QuoteMeta(provenance.Resolve(prefix)) + `)([/:\s]|$)`)
	return pattern.ReplaceAllString(text, "{prefix}$2")
}

// isOurs reports whether a variable is the harness's own, such as a job's token.
func isOurs(entry string) bool { return strings.HasPrefix(entry, "WIREGAUGE_") }

// environment gives what one side's launches were given. What a script or a
// launcher added counts only if it was seen twice, since it may vary.
func (s *study) environment(side int) settings {
	var launches []settings
	if len(s.counted) >= 2 && len(s.counted[0][side].ends) > 0 && s.counted[0][side].ends[0].Env != nil {
		for _, p := range s.counted {
			var env []string
			for _, end := range p[side].ends {
				env = append(env, end.Env...)
			}
			launches = append(launches, s.readSettings(side, env))
		}
	} else {
		for _, p := range s.sampled {
			launches = append(launches, s.readSettings(side, p[side].Ends[0].Env))
		}
	}
	values := launches[0]
	for _, other := range launches[1:] {
		for name := range union(values, other) {
			if values[name] != other[name] {
				values[name] = varies
			}
		}
	}
	// The shell keeps these for itself, and the libraries are compared as loaded.
	for _, name := range []string{"_", "SHLVL", "PWD", "OLDPWD", "LD_LIBRARY_PATH"} {
		delete(values, name)
	}
	return values
}

// settingName matches the families of variables that tune a communication stack or
// a runtime. Any other variable of the job may be a secret, whatever it is called.
var settingName = regexp.MustCompile(`^(UC[XC]|FI|OMPI|MPICH|MPIR|MV2|I_MPI|NCCL|PSM[23]|MLX[45]|RDMAV|IBV|OMP|MALLOC)_|` +
	`^(GLIBC_TUNABLES|LD_PRELOAD|GO(GC|MAXPROCS|MEMLIMIT|DEBUG)|CUDA_VISIBLE_DEVICES)$`)

// changedSettings describes the settings that differ, each after an introduction.
// It gives a value only for a known setting, or if it is among those that were typed
// for that side.
func changedSettings(introduction string, sides, typed [2]settings, w weight) (changed []difference) {
	const withheld = "set"
	show := func(side int, name string) string {
		switch value := sides[side][name]; {
		case value == "":
			return "not set"
		case value == "=":
			return "empty"
		case settingName.MatchString(name) || value == typed[side][name]:
			return strings.TrimPrefix(secret.Mask(name+value), name+"=")
		}
		return withheld
	}
	for _, name := range slices.Sorted(maps.Keys(union(sides[base], sides[candidate]))) {
		switch was, now := show(base, name), show(candidate, name); {
		case sides[base][name] == sides[candidate][name]:
		case was == now:
			changed = append(changed, difference{introduction + name + " has another value", w})
		default:
			changed = append(changed, difference{fmt.Sprintf("%s%s is now %s, was %s", introduction, name, now, was), w})
		}
	}
	return changed
}

func shorten(all []difference, noun string) []difference {
	if more := len(all) - mostDifferences; more > 1 {
		return append(all[:mostDifferences], difference{text: "There are differences in " + words.Count(more, "more "+noun)})
	}
	return all
}

// libraries compares what the two sides loaded. That a build's own libraries
// differ is expected: they are the code under test.
func (s *study) libraries() (changed []difference) {
	var loaded [2]map[string]record.Library
	var names []string
	for side, l := range s.sampled[0] {
		loaded[side] = make(map[string]record.Library)
		for _, library := range l.Libraries {
			if name := symbols.LibraryName(library.Path); strings.HasSuffix(name, ".so") {
				loaded[side][name], names = library, append(names, name)
			}
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		was, now := loaded[base][name], loaded[candidate][name]
		var text string
		switch {
		case was.Path == "":
			text = "Only the candidate loads " + now.Path
		case now.Path == "":
			text = "Only the base loads " + was.Path
		case was.Version != now.Version && was.Version != "" && now.Version != "":
			text = fmt.Sprintf("%s is now version %s, was %s", name, now.Version, was.Version)
		case filepath.Base(was.Path) != filepath.Base(now.Path):
			text = fmt.Sprintf("The candidate loads %s, and the base %s", filepath.Base(now.Path), filepath.Base(was.Path))
		case was.BuildID != now.BuildID && s.withoutPrefix(base, was.Path) != s.withoutPrefix(candidate, now.Path):
			text = fmt.Sprintf("The candidate loads %s, and the base %s", now.Path, was.Path)
		default:
			continue
		}
		changed = append(changed, difference{text, possible})
	}
	return shorten(changed, "library")
}
