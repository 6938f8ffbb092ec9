package native

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// abi is a header in which a driver declares a library's interface for itself.
type abi struct {
	header, include, calls string // include is what a program includes, and calls its list of functions
	constant, structure    *regexp.Regexp
	whole                  func(structure string) bool // is it declared to its end?
	landmark               string                      // a line that shows that the header was understood
}

var ucxABI = abi{
	"ucx_abi.h", "ucx_calls.h", "WG_UCX_CALLS",
	regexp.MustCompile(`\bUC[SPT]_[A-Z0-9_]+\b`),
	regexp.MustCompile(`(?s)typedef struct \w* ?\{(?P<body>.*?)\n\} (?P<name>\w+);`),
	func(name string) bool {
		return !slices.Contains([]string{
			"uct_iface_ops_t", "uct_iface_t", "uct_ep_t", "uct_worker_t", "ucs_callbackq_elem_t", "ucp_am_recv_param_t",
		}, name)
	},
	"208 offsetof(uct_iface_ops_t, ep_flush)",
}

var ofiABI = abi{
	"ofi_abi.h", "ofi_abi.h", "WG_OFI_CALLS",
	regexp.MustCompile(`\bFI_[A-Z0-9_]+\b`),
	regexp.MustCompile(`(?s)\n(?P<name>struct \w+) \{(?P<body>.*?)\n\};`),
	func(name string) bool { return name == "struct fi_context2" || name == "struct fi_cq_data_entry" },
	"64 offsetof(struct fi_ops_rma, writedata)",
}

var (
	cComment   = regexp.MustCompile(`(?s)/\*.*?\*/`)
	cStatement = regexp.MustCompile(`[^;{]*[;{]`)
	cFunction  = regexp.MustCompile(`\(\*(\w+)\)`)
	cName      = regexp.MustCompile(`(\w+)(?:\[\d+\])?[,;]`)
)

// A member is a leaf of a structure. Only a function pointer has its type here.
type member struct{ path, function string }

func membersOf(body string) []member {
	nested := [][]member{nil}
	for _, statement := range cStatement.FindAllString(body, -1) {
		statement = strings.TrimSpace(statement)
		inner := []member{{}}
		if strings.HasSuffix(statement, "{") {
			nested = append(nested, nil)
			continue
		} else if strings.HasPrefix(statement, "}") {
			inner, nested = nested[len(nested)-1], nested[:len(nested)-1]
		}
		names := cName.FindAllStringSubmatch(statement, -1)
		if m := cFunction.FindStringSubmatch(statement); m != nil {
			names, inner[0].function = [][]string{m}, strings.TrimSuffix(strings.Replace(statement, m[0], "(*)", 1), ";")
		}
		for _, name := range names {
			for _, m := range inner {
				if !strings.HasPrefix(name[1], "unused") {
					m.path = strings.TrimSuffix(name[1]+"."+m.path, ".")
					nested[len(nested)-1] = append(nested[len(nested)-1], m)
				}
			}
		}
	}
	return nested[0]
}

// program gives a C program that prints all that the header declares, and compiles
// with the library's headers only if every function has the type that we think.
func (a abi) program(t *testing.T) string {
	header, err := os.ReadFile(a.header)
	if err != nil {
		t.Fatal(err)
	}
	text := cComment.ReplaceAllString(string(header), "")
	var b strings.Builder
	b.WriteString(`#include "` + a.include + `"
#include <stdio.h>
#define SHOW(x) printf("%lld %s\n", (long long)(x), #x);
#define ROOM(x) printf("%zu room in %s\n", sizeof(x), #x);
#define SAME(x, type) _Static_assert(__builtin_types_compatible_p(__typeof__(x), type), #x);
#define CALL(result, name, parameters) SAME(&name, result(*) parameters)
int main(void) {
#ifdef WG_REAL_HEADERS
` + a.calls + `(CALL)
#endif
`)
	for _, constant := range a.constant.FindAllString(text, -1) {
		fmt.Fprintf(&b, "SHOW(%s)\n", constant)
	}
	for _, m := range a.structure.FindAllStringSubmatch(text, -1) {
		body, name := m[a.structure.SubexpIndex("body")], m[a.structure.SubexpIndex("name")]
		if strings.Contains(body, "unused_room") {
			fmt.Fprintf(&b, "ROOM(%s)\n", name)
		} else if a.whole(name) {
			fmt.Fprintf(&b, "SHOW(sizeof(%s))\n", name)
		}
		for _, m := range membersOf(body) {
			fmt.Fprintf(&b, "SHOW(offsetof(%s, %s))\n", name, m.path)
			if m.function != "" {
				fmt.Fprintf(&b, "SAME(((%s *)0)->%s, %s)\n", name, m.path, m.function)
			} else if m.path != "ops" && m.path != "progress_q" {
				fmt.Fprintf(&b, "SHOW(sizeof(((%s *)0)->%s))\n", name, m.path)
			}
		}
	}
	return b.String() + "}\n"
}

// show compiles and runs the program, and gives its lines.
func (a abi) show(t *testing.T, flags ...string) []string {
	cc, dir := testenv.Need(t, "cc", "gcc"), t.TempDir()
	source, program := filepath.Join(dir, "abi.c"), filepath.Join(dir, "abi")
	if err := os.WriteFile(source, []byte(a.program(t)), 0o600); err != nil {
		t.Fatal(err)
	}
	if out := testenv.Run(t, "", nil, append([]string{cc, "-std=gnu11", "-I.", "-o", program, source}, flags...)...); out.Code != 0 {
		t.Fatal(out)
	}
	return strings.Split(testenv.Run(t, "", nil, program).Stdout, "\n")
}

// check holds the declarations against the headers in a prefix, of which one is named.
func (a abi) check(t *testing.T, prefix, header, pkg string) {
	include := filepath.Join(prefix, "include")
	if _, err := os.Stat(filepath.Join(include, header)); err != nil {
		testenv.Missing(t, "needs "+header+": install "+pkg)
	}
	ours := a.show(t)
	if !slices.Contains(ours, a.landmark) || len(ours) < 150 {
		t.Fatalf("the header was not understood: %q", ours)
	}
	for i, theirs := range a.show(t, "-DWG_REAL_HEADERS", "-I"+include) {
		value, what, _ := strings.Cut(theirs, " ")
		have, _ := strconv.Atoi(strings.TrimSuffix(ours[i], " "+what))
		need, _ := strconv.Atoi(value)
		if roomy := strings.HasPrefix(what, "room") && have >= need; !roomy && theirs != ours[i] {
			t.Errorf("%s is %d in the library and %d in %s", what, need, have, a.header)
		}
	}
}

func TestUCXDeclarationsMatchTheHeaders(t *testing.T) {
	forEachUCX(t, func(t *testing.T, prefix string) { ucxABI.check(t, prefix, "uct/api/uct.h", "libucx-dev") })
}

// conda-forge's build has no headers, but one that was built from source has.
func TestOFIDeclarationsMatchTheHeaders(t *testing.T) {
	ofiABI.check(t, "/usr", "rdma/fabric.h", "libfabric-dev")
	if _, err := os.Stat(filepath.Join(testenv.NewLibfabricPrefix(), "include", "rdma", "fabric.h")); err == nil {
		ofiABI.check(t, testenv.NewLibfabricPrefix(), "rdma/fabric.h", "its headers")
	}
}
