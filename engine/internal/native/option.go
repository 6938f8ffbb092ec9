package native

// #include "driver.h"
import "C"

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// Option is one of a driver's own flags; driver.h's wg_option explains each field.
type Option struct {
	Name, Letter, Help string
	Choices            []string
	Most               int
	Local              bool
}

// Options lists the driver's own flags.
func (d Driver) Options() []Option {
	var options []Option
	for c := d.table.options; c != nil && c.name != nil; c = (*C.struct_wg_option)(unsafe.Add(unsafe.Pointer(c), unsafe.Sizeof(*c))) {
		o := Option{Name: C.GoString(c.name), Letter: C.GoString(c.letter), Help: C.GoString(c.help), Most: int(c.most), Local: bool(c.local)}
		for _, choice := range c.choices {
			if choice != nil {
				o.Choices = append(o.Choices, C.GoString(choice))
			}
		}
		options = append(options, o)
	}
	return options
}

// FindOption looks a flag up among those of every driver.
func FindOption(name string) (Option, bool) {
	for _, d := range Drivers {
		for _, o := range d.Options() {
			if o.Name == name {
				return o, true
			}
		}
	}
	return Option{}, false
}

// Switch reports whether the flag takes no argument.
func (o Option) Switch() bool { return o.Most == 0 && o.Choices == nil }

// Parse gives what the driver reads for a value as a user wrote it.
func (o Option) Parse(text string) (int, error) {
	switch {
	case o.Choices != nil:
		if i := slices.Index(o.Choices, strings.ToLower(text)); i >= 0 {
			return i, nil
		}
		return 0, fmt.Errorf("--%s takes %s, not %.40q", o.Name, strings.Join(o.Choices, ", "), text)
	case o.Switch():
		if on, err := strconv.ParseBool(text); err != nil {
			return 0, fmt.Errorf("--%s is true or false, not %.40q", o.Name, text)
		} else if on {
			return 1, nil
		}
		return 0, nil
	}
	// Partition keys are written in hexadecimal, but a leading zero is not octal.
	digits, hex := strings.CutPrefix(strings.ToLower(text), "0x")
	base := 10
	if hex {
		base = 16
	}
	n, err := strconv.ParseInt(digits, base, 32)
	if err != nil || n < 0 || int(n) > o.Most {
		return 0, fmt.Errorf("--%s is from 0 to %d, not %.40s", o.Name, o.Most, text)
	}
	return int(n), nil
}

func (d Driver) setOptions(c *C.struct_wg_params, values map[string]string) error {
	for i, o := range d.Options() {
		if text, given := values[o.Name]; given {
			n, err := o.Parse(text)
			if err != nil {
				return err
			}
			c.options[i] = C.int(n)
		} else if o.Most > 0 {
			c.options[i] = C.WG_UNSET
		}
	}
	return nil
}
