package stack

import (
	"context"
	"sync"
)

// Service is one of the pipeline's services. Each Start adds a copy of it.
type Service struct {
	run   func(context.Context)
	stops []func()
}

// Start runs another copy.
func (s *Service) Start() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.run(ctx) })
	s.stops = append(s.stops, func() {
		cancel()
		running.Wait()
	})
}

// StopOne ends the newest copy and waits for it.
func (s *Service) StopOne() {
	last := len(s.stops) - 1
	s.stops[last]()
	s.stops = s.stops[:last]
}

// Stop ends every copy.
func (s *Service) Stop() {
	for len(s.stops) > 0 {
		s.StopOne()
	}
}

func together(runs ...func(context.Context)) func(context.Context) {
	return func(ctx context.Context) {
		var running sync.WaitGroup
		for _, run := range runs {
			running.Go(func() { run(ctx) })
		}
		running.Wait()
	}
}
