package report

import (
	"math"
	"reflect"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// tidy gives a copy of the run that every writer can trust: all its numbers
// are finite, and the arrays that results.json promises are there.
func tidy(original *result.Run) *result.Run {
	run := *original
	detach(reflect.ValueOf(&run).Elem())
	run.Schema = result.Schema
	run.Cases = orEmpty(run.Cases)
	run.Machine.Relaxed = orEmpty(run.Machine.Relaxed)
	for i := range run.Cases {
		c := &run.Cases[i]
		c.Relaxed, c.Samples = orEmpty(c.Relaxed), orEmpty(c.Samples)
		// A bound of zero would claim more than an unbounded one did.
		if was := original.Cases[i].Interval; was != nil && (!finite(was.Low) || !finite(was.High)) {
			c.Interval = nil
		}
	}
	for i := range run.HeatMaps {
		m := &run.HeatMaps[i]
		m.Hosts, m.Cells = orEmpty(m.Hosts), orEmpty(m.Cells)
	}
	return &run
}

// detach replaces what v refers to with copies, in which a number that is not
// finite is absent: nil where it is optional, and zero otherwise. JSON has no
// NaN, so one would lose the whole file; walking by reflection covers the
// fields that are added later too.
func detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.Float64:
		if !finite(v.Float()) {
			v.SetZero()
		}
	case reflect.Pointer:
		if v.IsNil() || v.Elem().CanFloat() && !finite(v.Elem().Float()) {
			v.SetZero()
			return
		}
		v.Set(detached(v.Elem()).Addr())
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				detach(field)
			}
		}
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			detach(v.Index(i))
		}
	case reflect.Map:
		entries := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			if !value.CanFloat() || finite(value.Float()) {
				entries.SetMapIndex(key, detached(value))
			}
		}
		v.Set(entries)
	}
}

func detached(v reflect.Value) reflect.Value {
	clone := reflect.New(v.Type()).Elem()
	clone.Set(v)
	detach(clone)
	return clone
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
