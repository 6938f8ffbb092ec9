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

// forEachUCX runs a test on the system's build and on the new one.
func forEachUCX(t *testing.T, test func(t *testing.T, prefix string)) {
	t.Run("system", func(t *testing.T) {
		test(t, filepath.Dir(filepath.Dir(testenv.Need(t, "ucx_perftest", "ucx-utils"))))
	})
	t.Run("new", func(t *testing.T) { test(t, testenv.NewUCX(t)) })
}

// UCX allocates these, and the driver declares only how they begin.
var declaredInPart = []string{
	"uct_iface_ops_t", "uct_iface_t", "uct_ep_t", "uct_worker_t", "ucs_callbackq_elem_t", "ucp_am_recv_param_t",
}

var (
	cComment   = regexp.MustCompile(`(?s)/\*.*?\*/`)
	cConstant  = regexp.MustCompile(`\bUC[SPT]_[A-Z0-9_]+\b`)
	cStructure = regexp.MustCompile(`(?s)typedef struct \w* ?\{(.*?)\n\} (\w+);`)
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

// abiProgram gives a C program that prints all that ucx_abi.h declares, and
// compiles with UCX's headers only if every function has the type that we think.
func abiProgram(t *testing.T) string {
	header, err := os.ReadFile("ucx_abi.h")
	if err != nil {
		t.Fatal(err)
	}
	text := cComment.ReplaceAllString(string(header), "")
	var b strings.Builder
	b.WriteString(`#include "ucx_calls.h"
#include <stdio.h>
#define SHOW(x) printf("%lld %s\n", (long long)(x), #x);
#define ROOM(x) printf("%zu room in %s\n", sizeof(x), #x);
#define SAME(x, type) _Static_assert(__builtin_types_compatible_p(__typeof__(x), type), #x);
#define CALL(result, name, parameters) SAME(&name, result(*) parameters)
int main(void) {
SHOW(sizeof(ucs_status_t))
#ifdef WG_UCX_REAL_HEADERS
WG_UCX_CALLS(CALL)
#endif
`)
	for _, constant := range cConstant.FindAllString(text, -1) {
		fmt.Fprintf(&b, "SHOW(%s)\n", constant)
	}
	for _, m := range cStructure.FindAllStringSubmatch(text, -1) {
		body, name := m[1], m[2]
		if strings.Contains(body, "unused_room") {
			fmt.Fprintf(&b, "ROOM(%s)\n", name)
		} else if !slices.Contains(declaredInPart, name) {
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

func TestUCXDeclarationsMatchTheHeaders(t *testing.T) {
	cc, dir := testenv.Need(t, "cc", "gcc"), t.TempDir()
	source, program := filepath.Join(dir, "abi.c"), filepath.Join(dir, "abi")
	if err := os.WriteFile(source, []byte(abiProgram(t)), 0o600); err != nil {
		t.Fatal(err)
	}
	show := func(t *testing.T, flags ...string) []string {
		if out := testenv.Run(t, "", nil, append([]string{cc, "-std=gnu11", "-I.", "-o", program, source}, flags...)...); out.Code != 0 {
			t.Fatal(out)
		}
		return strings.Split(testenv.Run(t, "", nil, program).Stdout, "\n")
	}
	ours := show(t)
	if !slices.Contains(ours, "208 offsetof(uct_iface_ops_t, ep_flush)") || len(ours) < 300 {
		t.Fatalf("the header was not understood: %q", ours)
	}
	forEachUCX(t, func(t *testing.T, prefix string) {
		include := filepath.Join(prefix, "include")
		if _, err := os.Stat(filepath.Join(include, "uct", "api", "uct.h")); err != nil {
			testenv.Missing(t, "needs UCX's headers: install libucx-dev")
		}
		for i, theirs := range show(t, "-DWG_UCX_REAL_HEADERS", "-I"+include) {
			value, what, _ := strings.Cut(theirs, " ")
			have, _ := strconv.Atoi(strings.TrimSuffix(ours[i], " "+what))
			need, _ := strconv.Atoi(value)
			if roomy := strings.HasPrefix(what, "room") && have >= need; !roomy && theirs != ours[i] {
				t.Errorf("%s is %d in UCX and %d in ucx_abi.h", what, need, have)
			}
		}
	})
}
