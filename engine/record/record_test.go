package record_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/engine/record"
)

func TestNoSizeDiffersFromZeroBytes(t *testing.T) {
	for text, id := range map[string]string{
		`{"test":"t","size":0,"metric":"latency","unit":"s","value":1.5e-7}`: "t/0",
		`{"test":"t","metric":"latency","unit":"s","value":1.5e-7}`:          "t",
	} {
		var r record.Record
		if err := json.Unmarshal([]byte(text), &r); err != nil {
			t.Fatal(err)
		}
		if got := record.CaseID(r.Test, r.Row, r.Size); got != id {
			t.Errorf("%s has id %q, want %q", text, got, id)
		}
		if back, _ := json.Marshal(r); string(back) != text {
			t.Errorf("%s is written back as %s", text, back)
		}
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"8": 8, "4KiB": 4096, "4 k": 4096, "1.5mib": 1572864, "1G": 1 << 30, "0": 0} {
		if got, err := record.ParseSize(text); err != nil || got != record.Bytes(want) {
			t.Errorf("%q: got %v, %v; want %d", text, got, err, want)
		}
	}
	for text, hint := range map[string]string{"4KB": "4KiB", "-1": "whole", "1.5": "whole", "": "whole", "1e99": "whole", "4x": "whole"} {
		if _, err := record.ParseSize(text); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("%q: got %v, want an error with %q", text, err, hint)
		}
	}
}

func TestValuesConvertExactly(t *testing.T) {
	for _, c := range []struct {
		text, unit string
		want       float64
	}{
		{"7.5us", record.Seconds, 7.5e-6}, {"7.5 µs", record.Seconds, 7.5e-6}, {"2 MS", record.Seconds, 2e-3},
		{"620 MiB/s", record.BytesPerSecond, 620 << 20}, {"100Gb/s", record.BytesPerSecond, 12.5e9},
		{"100GB/s", record.BytesPerSecond, 100e9}, {"0.8M/s", record.PerSecond, 8e5}, {"1e6", record.PerSecond, 1e6},
	} {
		if got, err := record.ParseValue(c.text, c.unit); err != nil || math.Abs(got/c.want-1) > 1e-12 {
			t.Errorf("%q: got %g, %v; want %g", c.text, got, err, c.want)
		}
	}
	for text, unit := range map[string]string{"7.5": record.Seconds, "1gb/s": record.BytesPerSecond, "5us": record.BytesPerSecond} {
		if _, err := record.ParseValue(text, unit); err == nil {
			t.Errorf("%q was read as %s", text, unit)
		}
	}
}

func TestPrintedValuesReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]string{record.Seconds, record.BytesPerSecond, record.PerSecond}).Draw(t, "unit")
		v := math.Pow(10, rapid.Float64Range(0, 12).Draw(t, "exponent"))
		if unit == record.Seconds {
			v *= 1e-9
		}
		text := record.FormatValue(v, unit)
		if back, err := record.ParseValue(text, unit); err != nil || math.Abs(back/v-1) > 0.0051 {
			t.Fatalf("%g is printed as %q, which reads as %g, %v", v, text, back, err)
		}
	})
}

func TestUnitsConvertOnce(t *testing.T) {
	for unit, want := range map[string]struct {
		base  string
		scale float64
	}{
		"us": {"s", 1e-6}, "MS": {"s", 1e-3}, "MiB": {"B", 1 << 20}, "Gb/s": {"B/s", 1.25e8}, "%": {"1", 0.01},
		"": {"1", 1}, "1/s": {"1/s", 1}, "allocs/op": {"allocs/op", 1}, "Mb": {"Mb", 1},
	} {
		base, scale := record.BaseUnit(unit)
		if base != want.base || scale != want.scale {
			t.Errorf("%q is %g %q, want %v", unit, scale, base, want)
		}
		if again, scale := record.BaseUnit(base); again != base || scale != 1 {
			t.Errorf("the base unit %q converts again, to %g %q", base, scale, again)
		}
	}
}

func TestZeroIsAValueButNoLatency(t *testing.T) {
	for _, c := range []struct {
		record       record.Record
		zero, higher bool
	}{
		{record.Record{Metric: "latency_p99"}, false, false},
		{record.Record{Metric: "bandwidth", Unit: "B/s"}, false, true},
		{record.Record{Metric: "registered", Unit: "B", Better: record.Lower}, true, false},
		{record.Record{Metric: "hits", Unit: "1", Better: record.Higher}, true, true},
		{record.Record{Metric: "drops", Unit: "1/s", Better: record.Lower}, true, false},
	} {
		m := c.record.Kind()
		if m.Accepts(0) != c.zero || m.Higher() != c.higher || m.Accepts(-1) || m.Accepts(math.NaN()) || !m.Accepts(1) {
			t.Errorf("%+v: accepts zero %t, higher is better %t", m, m.Accepts(0), m.Higher())
		}
	}
}
