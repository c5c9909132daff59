package dev

import (
	"bytes"
	"context"
)

// echoLog prints each line that a function logs from now on, after its name.
func (s *session) echoLog(ctx context.Context, name string) error {
	if stop := s.stopEcho[name]; stop != nil {
		stop()
	}
	ctx, stop := context.WithCancel(ctx)
	stream, err := s.server.Log(ctx, name, 0, true)
	if err != nil {
		stop()
		return err
	}
	s.stopEcho[name] = stop
	s.echoes.Go(func() {
		if err := stream.CopyTo(&echo{session: s, prefix: name + " | "}); err != nil && ctx.Err() == nil {
			s.printf("The log of %s is no longer shown: %v\n", name, err)
		}
	})
	return nil
}

// echo prints only whole lines, so that those of several functions do not mix.
type echo struct {
	*session
	prefix  string
	partial []byte
}

func (e *echo) Write(chunk []byte) (int, error) {
	e.partial = append(e.partial, chunk...)
	whole := bytes.LastIndexByte(e.partial, '\n') + 1
	var text []byte
	for line := range bytes.Lines(e.partial[:whole]) {
		text = append(append(text, e.prefix...), line...)
	}
	e.printf("%s", text)
	e.partial = e.partial[whole:]
	return len(chunk), nil
}
