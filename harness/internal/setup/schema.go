package setup

import (
	"strings"

	"github.com/google/renameio/v2"

	"github.com/wiregauge/wiregauge/ci"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// An editor finds a suite's schema by a comment, whose path starts at the suite's folder.
// The schema has no public address, and where wiregauge is installed differs from one
// machine to the next. So a copy is committed beside the suite, and serves every clone.
const (
	schemaPath = "perf.schema.json"
	schemaLine = "# yaml-language-server: $schema=" + schemaPath
	// schemaMark is in every release's schema, and tells it from a file of the user's.
	schemaMark = `"$comment": "This file comes with wiregauge`
)

var anySchemaLine = lazy.Compile(`(?m)^#\s*yaml-language-server:.*`)

// withOwnSchema points a shipped suite to the project's copy of the schema.
func withOwnSchema(suite string) string {
	return anySchemaLine().ReplaceAllLiteralString(suite, schemaLine)
}

// namesSchema reports whether the suite points to the project's copy.
func (p *project) namesSchema() bool {
	line := strings.TrimSpace(anySchemaLine().FindString(strings.TrimPrefix(p.read(suitePath), "\ufeff")))
	return strings.HasSuffix(line, "="+schemaPath) || strings.HasSuffix(line, "=./"+schemaPath)
}

// addSchema writes the copy that the suite names, or brings it up to date.
func (p *project) addSchema(out *Summary) error {
	if !p.namesSchema() {
		if !anySchemaLine().MatchString(p.read(suitePath)) {
			out.Next = append(out.Next, "To have an editor complete "+suitePath+", make this its first line, and run init again:\n"+schemaLine)
		}
		return nil
	}
	created, err := p.create(schemaPath, ci.SuiteSchema)
	switch have := strings.ReplaceAll(p.read(schemaPath), "\r\n", "\n"); {
	case err != nil:
	case created:
		out.Done = append(out.Done, "Wrote "+schemaPath+", with which an editor completes and checks "+suitePath+".")
	case have == ci.SuiteSchema:
	case strings.Contains(have, schemaMark):
		if err = renameio.WriteFile(schemaPath, []byte(ci.SuiteSchema), 0o666); err == nil {
			out.Done = append(out.Done, "Updated "+schemaPath+" to this version of wiregauge.")
		}
	default:
		out.Done = append(out.Done, "Kept "+schemaPath+", which is not wiregauge's schema. To have that written, remove it.")
	}
	return err
}
