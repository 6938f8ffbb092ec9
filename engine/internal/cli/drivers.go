package cli

import (
	"maps"
	"strings"

	"github.com/spf13/pflag"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// driverSections has the flags that the drivers declare for themselves.
func (s *spec) driverSections() []section {
	var sections []section
	for _, d := range native.Drivers {
		if options := d.Options(); options != nil {
			sections = append(sections, section{"The " + d.Name + " driver", func(fs *pflag.FlagSet) {
				for _, o := range options {
					s.driverFlag(fs, o)
				}
			}})
		}
	}
	return sections
}

func (s *spec) driverFlag(fs *pflag.FlagSet, o native.Option) {
	set := func(text string) error {
		// The lines of a batch file start from copies of one spec, which share the map.
		options := map[string]string{}
		maps.Copy(options, s.test.Options)
		options[o.Name] = text
		s.test.Options = options
		_, err := o.Parse(text)
		return err
	}
	switch {
	case o.Switch():
		fs.BoolFuncP(o.Name, o.Letter, o.Help, set)
	case o.Choices != nil:
		fs.FuncP(o.Name, o.Letter, o.Help+": "+strings.Join(o.Choices, ", "), set)
		fs.Lookup(o.Name).Annotations = map[string][]string{choicesKey: o.Choices}
	default:
		fs.FuncP(o.Name, o.Letter, o.Help, set)
	}
}
