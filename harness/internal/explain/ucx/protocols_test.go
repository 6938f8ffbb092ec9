package ucx_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/explain/ucx"
)

// logged gives lines as one thread of UCX logs them.
func logged(thread int, lines ...string) []string {
	var out []string
	for _, line := range lines {
		out = append(out, fmt.Sprintf("[1700000000.000001] [node:%d :0]   %s\n", thread, line))
	}
	return out
}

func table(thread int, variant string, rows ...string) []string {
	return logged(thread, append([]string{
		"+-------+-------+", "| perftest intra-node cfg#1 |", "| tagged message by ucp_tag_send*" + variant + " from host memory |",
		"| Range | Description | Config |",
	}, rows...)...)
}

func read(lines ...[]string) ucx.Protocols {
	var text string
	for _, part := range lines {
		text += strings.Join(part, "")
	}
	return ucx.ReadProtocols([]byte(text))
}

var (
	late  = []string{"| 0..92 | eager short | sysv/memory |", "| 93..131071 | eager copy-in copy-out | sysv/memory |", "| 128K..inf | (?) rendezvous zero-copy read from remote | cma/memory |"}
	early = []string{"| 0..92 | eager short | sysv/memory |", "| 93..5028 | eager copy-in copy-out | sysv/memory |", "| 5029..inf | (?) rendezvous zero-copy read from remote | cma/memory |"}
)

func TestChangedTablesAreDescribed(t *testing.T) {
	const moved = "UCX's protocol for ucp_tag_send: rendezvous now starts at 5,029 B, was 128 KiB"
	mixed := table(1, "", early...)
	for i, line := range table(2, "(multi)", early...) {
		mixed[i] += line
	}
	old := logged(1, append([]string{"| 0x5589 ep_cfg[0] | tagged message by ucp_tag_send*() from host memory |"}, late...)...)
	oldEarly := logged(7, append([]string{"| 0x77aa ep_cfg[2] | tagged message by ucp_tag_send*() from host memory |"}, early...)...)
	for name, c := range map[string]struct {
		base, candidate ucx.Protocols
		size            int64
		want            []ucx.Change
	}{
		"the same":                {read(table(1, "", late...)), read(table(2, "", late...)), 8, nil},
		"at the size":             {read(table(1, "", late...)), read(table(1, "", early...)), 8192, []ucx.Change{{moved, true}}},
		"at another size":         {read(table(1, "", late...)), read(table(1, "", early...)), 8, []ucx.Change{{moved, false}}},
		"variants, threads mixed": {read(table(1, "", late...), table(1, "(multi)", late...)), read(mixed), 8, []ucx.Change{{moved, false}}},
		"cut short":               {read(table(1, "", late...)), read(table(1, "", early[:2]...)), 8, nil},
		"the older layout":        {read(old), read(oldEarly), 8192, []ucx.Change{{moved, true}}},
		"another transport": {
			read(table(1, "", "| 0..inf | eager short | sysv/memory |")), read(table(1, "", "| 0..inf | eager short | tcp/lo |")), 8,
			[]ucx.Change{{"UCX's protocol for ucp_tag_send: from 0 B it is now eager short over tcp/lo, was eager short over sysv/memory", true}},
		},
	} {
		if diff := cmp.Diff(c.want, ucx.Changes(c.base, c.candidate, record.Bytes(c.size))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
