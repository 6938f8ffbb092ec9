package result

import "slices"

// Build describes the build that a run measured, so that a baseline can keep it
// later, and can tell whether the files are still the same.
type Build struct {
	ID    string   `json:"id"`    // a digest of its files
	Tests []string `json:"tests"` // those that it can be kept for
	Needs
}

// Needs is what some launches used of a build.
type Needs struct {
	// The build is either a Prefix, of which they opened some Files, or the Engine alone.
	Prefix string   `json:"prefix,omitempty"`
	Files  []string `json:"files,omitempty"`
	Engine string   `json:"engine,omitempty"`
	// Outside holds the build ids of the other programs and libraries that they ran,
	// but for the system's.
	Outside []string `json:"outside,omitempty"`
	// Sources holds the digests of the checkout's own files that they read, by path.
	Sources map[string]string `json:"sources,omitempty"`
}

// Serves reports whether there is a build, and it can be kept for a test.
func (b *Build) Serves(test string) bool { return b != nil && slices.Contains(b.Tests, test) }
