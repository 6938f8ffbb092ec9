// Package ci embeds the suite that runs when none is named.
package ci

import _ "embed" // for go:embed

// DefaultSuite is the text of default.yaml.
//
//go:embed default.yaml
var DefaultSuite []byte
