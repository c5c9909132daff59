package consumer

import "context"

type letterState struct{}

type setback struct{}

// serveRetries runs the lane's dead letters in its window as they are asked for, until stop returns.
func (r *reading) serveRetries(context.Context) (stop func()) { return func() {} }
