package ci

import _ "embed" // for go:embed

// SuiteSchema is the JSON Schema of a suite file, with which editors complete one.
// The tests of harness/internal/suite hold it to the parser.
//
//go:embed suite.schema.json
var SuiteSchema string
