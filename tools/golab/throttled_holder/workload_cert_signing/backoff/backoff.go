// Package backoff repeats an operation with growing pauses.
package backoff

import (
	"context"
	"time"
)

// Retry calls op until it succeeds or ctx ends.
func Retry(ctx context.Context, pause, limit time.Duration, op func() error) error {
	for op() != nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		if pause *= 2; pause > limit {
			pause = limit
		}
	}
	return nil
}
