package mounts

import (
	"context"
	"fmt"
	"time"
)

// patience outlasts the 90 seconds in which a restarted NFS server grants no lock.
const patience = 100 * time.Second

// ErrSilent is the error of a lock service that neither grants a lock nor refuses it.
var ErrSilent = fmt.Errorf("NFS has not answered a request for a lock in %v", patience)

// AwaitAnswer bounds a request for a lock. Even one that is told not to wait
// does so for as long as NFS's lock service is silent, and heeds no signal
// that the program handles. A request that is given up is left running.
func AwaitAnswer(ctx context.Context, request func() error) error {
	answer := make(chan error, 1)
	go func() { answer <- request() }()
	select {
	case err := <-answer:
		return err
	case <-time.After(patience):
		return ErrSilent
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
