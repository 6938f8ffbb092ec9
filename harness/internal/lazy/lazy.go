// Package lazy compiles regular expressions at their first use. Most commands
// need few of them, and compiling all would slow every start of the program.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// Regexp gives a pattern in its compiled form.
type Regexp func() *regexp.Regexp

// Compile is regexp.MustCompile, put off until the result is called. A test
// program compiles at once, so that a wrong pattern cannot hide in a rare path.
func Compile(pattern string) Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if testing.Testing() {
		compiled()
	}
	return compiled
}
