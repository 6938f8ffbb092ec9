package perf

import (
	"maps"
	"slices"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// local gives the options by which a following end replaces the test's.
func (o *Options) local() map[string]string {
	options := maps.Clone(o.DriverOptions)
	maps.DeleteFunc(options, func(name, _ string) bool {
		option, _ := native.FindOption(name)
		return !option.Local
	})
	return options
}

func checkOptions(options map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		option, ok := native.FindOption(name)
		if !ok {
			return refusef("no driver has the option %q", clip(name))
		}
		if _, err := option.Parse(options[name]); err != nil {
			return refusal(err.Error())
		}
	}
	return nil
}
