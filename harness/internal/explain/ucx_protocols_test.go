package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiregauge/wiregauge/engine/record"
)

// logged gives lines as one thread of UCX logs them.
func logged(thread int, lines ...string) []string {
	var out []string
	for _, line := range lines {
		out = append(out, fmt.Sprintf("[1700000000.000001] [node:%d :0]   %s\n", thread, line))
	}
	return out
}

func printedTable(thread int, variant string, rows ...string) []string {
	return logged(thread, append([]string{
		"+-------+-------+", "| perftest intra-node cfg#1 |", "| tagged message by ucp_tag_send*" + variant + " from host memory |",
		"| Range | Description | Config |",
	}, rows...)...)
}

func readTables(lines ...[]string) protocolTables {
	var text string
	for _, part := range lines {
		text += strings.Join(part, "")
	}
	return readProtocols([]byte(text))
}

var (
	late  = []string{"| 0..92 | eager short | sysv/memory |", "| 93..131071 | eager copy-in copy-out | sysv/memory |", "| 128K..inf | (?) rendezvous zero-copy read from remote | cma/memory |"}
	early = []string{"| 0..92 | eager short | sysv/memory |", "| 93..5028 | eager copy-in copy-out | sysv/memory |", "| 5029..inf | (?) rendezvous zero-copy read from remote | cma/memory |"}
)

func TestChangedTablesAreDescribed(t *testing.T) {
	const moved = "UCX's protocol for ucp_tag_send: rendezvous now starts at 5,029 B, was 128 KiB"
	mixed := printedTable(1, "", early...)
	for i, line := range printedTable(2, "(multi)", early...) {
		mixed[i] += line
	}
	old := logged(1, append([]string{"| 0x5589 ep_cfg[0] | tagged message by ucp_tag_send*() from host memory |"}, late...)...)
	oldEarly := logged(7, append([]string{"| 0x77aa ep_cfg[2] | tagged message by ucp_tag_send*() from host memory |"}, early...)...)
	for name, c := range map[string]struct {
		base, candidate protocolTables
		size            int64
		want            []difference
	}{
		"the same":                {readTables(printedTable(1, "", late...)), readTables(printedTable(2, "", late...)), 8, nil},
		"at the size":             {readTables(printedTable(1, "", late...)), readTables(printedTable(1, "", early...)), 8192, []difference{{moved, likely}}},
		"at another size":         {readTables(printedTable(1, "", late...)), readTables(printedTable(1, "", early...)), 8, []difference{{moved, unlikely}}},
		"variants, threads mixed": {readTables(printedTable(1, "", late...), printedTable(1, "(multi)", late...)), readTables(mixed), 8, []difference{{moved, unlikely}}},
		"cut short":               {readTables(printedTable(1, "", late...)), readTables(printedTable(1, "", early[:2]...)), 8, nil},
		"the older layout":        {readTables(old), readTables(oldEarly), 8192, []difference{{moved, likely}}},
		"another transport": {
			readTables(printedTable(1, "", "| 0..inf | eager short | sysv/memory |")), readTables(printedTable(1, "", "| 0..inf | eager short | tcp/lo |")), 8,
			[]difference{{"UCX's protocol for ucp_tag_send: from 0 B it is now eager short over tcp/lo, was eager short over sysv/memory", likely}},
		},
	} {
		if diff := cmp.Diff(c.want, protocolChanges([2]protocolTables{c.base, c.candidate}, record.Bytes(c.size)), cmp.AllowUnexported(difference{})); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
