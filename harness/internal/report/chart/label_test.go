package chart

import "testing"

func TestALabelKeepsTheEndOfAName(t *testing.T) {
	for _, test := range []struct {
		name string
		room int
		want string
	}{
		{"zmq::pipe_t::read", 30, "zmq::pipe_t::read  1 → 2"},
		{"zmq::pipe_t::read", 17, "zmq::pipe_t::read"},
		{"zmq::pipe_t::read", 16, "pipe_t::read"},
		{"zmq::pipe_t::read", 6, "read"},
		{"(anonymous namespace)::flush", 6, "flush"},
		{"google.golang.org/grpc/mem.Copy", 12, "mem.Copy"},
		{"uct_mm_iface_progress", 17, "…iface_progress"},
		{"uct_mm_iface_progress", 8, "…rogress"},
		{"uct_mm_iface_progress", 6, ""},
	} {
		if got := functionLabel(test.name, "1 → 2", test.room); got != test.want {
			t.Errorf("%s in %d letters is %q, want %q", test.name, test.room, got, test.want)
		}
	}
}
