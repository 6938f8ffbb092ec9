package release_test

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

var importable = []string{"baselines", "engine/pattern", "engine/perf", "engine/record", "engine/topo"}

// parameterName matches the name of a parameter or a result, which may change.
var parameterName = regexp.MustCompile(`([(,] ?)\w+ `)

// exported gives the type of every name, method and field that other modules can use.
func exported(t *testing.T, root string) map[string]string {
	api := make(map[string]string)
	add := func(name string, o types.Object) {
		if o.Exported() {
			// Packages go unnamed, since an alias may move a type to another one.
			api[name] = parameterName.ReplaceAllString(types.TypeString(o.Type(), func(*types.Package) string { return "" }), "$1")
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(testenv.Run(t, root, nil, "go", "list", "-buildvcs=false", "-export", "-f", "{{.Export}}", path).Stdout))
	})
	for _, path := range importable {
		pkg, err := compiled.Import("github.com/wiregauge/wiregauge/" + path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			o := pkg.Scope().Lookup(name)
			add(path+"."+name, o)
			if _, isType := o.(*types.TypeName); !isType || !o.Exported() {
				continue
			}
			for m := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
				add(path+"."+name+"."+m.Obj().Name(), m.Obj())
			}
			if s, ok := o.Type().Underlying().(*types.Struct); ok {
				for field := range s.Fields() {
					add(path+"."+name+"."+field.Name(), field)
				}
			}
		}
	}
	return api
}

func TestExportedGoRemains(t *testing.T) {
	programs(t, "wiregauge")
	was, is := exported(t, releaseDir), exported(t, testenv.Root())
	if len(was) < 200 {
		t.Fatalf("found only %d names in the release", len(was))
	}
	for name, typ := range was {
		if is[name] != typ {
			t.Errorf("%s was %s, and is %q", name, typ, is[name])
		}
	}
}
