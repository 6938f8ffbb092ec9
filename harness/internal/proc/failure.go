package proc

import (
	"context"
	"errors"
	"slices"
)

// Failure is the one way to say that a program, or a launch of several, gave no result.
type Failure struct {
	Kind   Kind   `json:"kind"`
	Reason string `json:"reason"`
	Output string `json:"output,omitempty"` // the end of what was printed

	cause error
}

func (f *Failure) Error() string { return f.Reason }

func (f *Failure) Unwrap() error { return f.cause }

// Of reports whether there is a failure, and it is of one of the kinds.
func (f *Failure) Of(kinds ...Kind) bool { return f != nil && slices.Contains(kinds, f.Kind) }

// Kind is the way in which something failed.
type Kind string

// The kinds of failure. This package sees the first six itself.
const (
	NotStarted Kind = "not-started"
	Exited     Kind = "exited"    // with a status other than 0
	Signalled  Kind = "signalled" // a crash, or an abort that reached it before the harness
	TimedOut   Kind = "timed-out"
	Flooded    Kind = "flooded" // it printed more than MaxOutput
	Stopped    Kind = "stopped" // it was no longer needed, or the harness is ending

	HostLost     Kind = "host-lost"
	NoResult     Kind = "no-result"     // its output could not be read
	WrongLibrary Kind = "wrong-library" // it ran, but not the build that was meant
	WrongAdapter Kind = "wrong-adapter" // it ran, but its traffic went another way
)

// Fail gives the failure that an error amounts to.
func Fail(kind Kind, cause error) *Failure {
	return &Failure{Kind: kind, Reason: cause.Error(), cause: cause}
}

// endedBy gives the failure of a child whose context has ended.
func endedBy(ctx context.Context) *Failure {
	cause := context.Cause(ctx)
	if failure, ok := errors.AsType[*Failure](cause); ok {
		return failure
	}
	return Fail(Stopped, cause)
}
