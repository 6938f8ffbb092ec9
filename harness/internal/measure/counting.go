package measure

import "github.com/wiregauge/wiregauge/engine/catalog"

// Counting gives a target that counts what this one times, or nil if the engine cannot.
func (t *Target) Counting() *Target {
	if t.Test.Engine == nil || t.Test.Engine.Test == catalog.AllToAll || t.Remote() || t.Test.Spread() {
		return nil
	}
	test, counting := *t.Test, *t
	test.Counted, counting.Test = true, &test
	return &counting
}
