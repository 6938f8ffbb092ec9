package gate

// admit gives a new case for a cell, or nil if it has one or needs none. A saved
// figure is judged by the scatter of those beside it, so the ones that the filter
// leaves out are still compared, and only not reported.
func (t *plannedTarget) admit(at cell, compared bool) *trackedCase {
	switch {
	case t.byCell[at] != nil:
		return nil
	case t.wants(at.place):
		return t.add(at)
	case !compared || !t.plan.saved() || !t.plan.comparesWithStore():
		return nil
	}
	c := t.newCase(at)
	t.unreported = append(t.unreported, c)
	t.byCell[at] = c
	return c
}
