package report

import (
	"reflect"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// jsonKeys lists the keys that a value of the type can have, at any depth.
func jsonKeys(of reflect.Type, seen map[reflect.Type]bool) (keys []string) {
	if seen[of] {
		return nil
	}
	seen[of] = true
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice:
		return jsonKeys(of.Elem(), seen)
	case reflect.Struct:
		for field := range of.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if key != "" && key != "-" {
				keys = append(keys, key)
			}
			if field.IsExported() && key != "-" {
				keys = append(keys, jsonKeys(field.Type, seen)...)
			}
		}
	}
	return keys
}

func TestEveryKeyIsInTheManual(t *testing.T) {
	manual := read(t, testenv.Root(), "docs/reports.md")
	for _, key := range jsonKeys(reflect.TypeFor[result.Run](), map[reflect.Type]bool{}) {
		if !strings.Contains(manual, "`"+key+"`") {
			t.Errorf("docs/reports.md does not describe %q", key)
		}
	}
}
