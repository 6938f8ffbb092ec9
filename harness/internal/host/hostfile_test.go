package host

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHostfilesAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"# rack 1\na # first\n\n  b\n":               "a b",
		"\ufeffa slots=8\r\nb slots = 8 max_slots=9": "a b",
		"a:4\nb:4:ifhn=10.0.0.2\nc:1 binding=rr":     "a b c",
		"b\nb\na\na\nB\n":                            "b a",
		"a 16 all.q@a UNDEFINED\nb\t16":              "a b",
		"node[08-10,3] slots=2":                      "node08 node09 node10 node3",
		"n[9-10].ib, gpu[1, 3],login,":               "n9.ib n10.ib gpu1 gpu3 login",
		"r[1-2]n[0-1]":                               "r1n0 r1n1 r2n0 r2n1",
		"a 8 b 8\tc 0 d 8\ne 1":                      "a b d e",
		"a 4 all.q@a 0":                              "a",
		"a a a b b c":                                "a b c",
		"login slots=0\na slots=4\nb:0\nc max_slots=0\nd slots=0\nd slots=10": "a d",
		"n[1-2]:8": "n1 n2",
		"10.0.0.[1-2]\nfd00::1\nme@a\nme@fd00::2": "10.0.0.1 10.0.0.2 fd00::1 me@a me@fd00::2",
	} {
		path := filepath.Join(t.TempDir(), "hosts")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if hosts, err := ReadHostfile(path); err != nil || strings.Join(hosts, " ") != want {
			t.Errorf("%q: got %q, %v; want %s", text, hosts, err, want)
		}
	}
}

func TestABadHostfileNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"a\nnode[01-":             `f:2: "node[01-" has a [ with no ]`,
		"node[9-1]":               `f:1: "node[9-1]": the range 9-1 runs backwards`,
		"node[a-c]":               `f:1: "node[a-c]": "a-c" is not a number`,
		"node1]":                  `f:1: "node1]" is not a host name`,
		"n[0-99999999999]":        "more than the limit of 65536 hosts",
		"n[0-999]x[0-999]":        "f:1: more than the limit",
		"a[1-40000]\nb[1-40000]":  "f:2: more than the limit",
		"a\n10.0.0.1 node1":       `f:2: "node1" after "10.0.0.1" is not an option`,
		"-oProxyCommand":          `f:1: "-oProxyCommand" is not a host name`,
		"a;b":                     `f:1: "a;b" is not a host name`,
		"a 8 b 8 c":               `f:1: "c" has no count`,
		"a slots=0":               "f: no hosts that have a slot",
		"slots=4":                 `f:1: "slots=4" is not a host name`,
		"# all down for repair\n": "f: no hosts",
	} {
		if _, err := parse("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
