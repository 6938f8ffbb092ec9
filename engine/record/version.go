package record

// Release is the version that both programs share.
const Release = "1.0.0"

// commit is set by the Makefile, through the linker.
var commit string

// Version gives the release and, where the build knew it, the commit.
func Version() string {
	if commit == "" {
		return Release
	}
	return Release + "+" + commit
}
