package main

import (
	"context"
	"errors"
	"os/exec"
	"time"
)

// background runs a baseline's program until stop, which waits for it. The context ends if it exits sooner.
func background(ctx context.Context, command func(context.Context) *exec.Cmd) (running context.Context, stop func()) {
	ctx, end := context.WithCancelCause(ctx)
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		end(errors.Join(errors.New("the baseline has exited"), command(ctx).Run()))
	}()
	return ctx, func() { end(nil); <-exited }
}

// stretch times a program from the first reading of its progress to the last that was higher.
type stretch struct {
	first, last  int
	began, ended time.Time
}

func (s *stretch) reach(done int) {
	if s.first == 0 {
		s.first, s.began = done, time.Now()
	} else if done > s.last {
		s.last, s.ended = done, time.Now()
	}
}

func (s *stretch) rate() (float64, error) {
	if s.last <= s.first {
		return 0, errors.New("there are too few events to time the baseline: raise --scale")
	}
	return float64(s.last-s.first) / s.ended.Sub(s.began).Seconds(), nil
}
