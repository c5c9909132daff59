package lifecycle

import (
	"context"
	"errors"
	"sync"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/script"
	"millrace/schema"
)

const (
	// compileTimeout is far above what real code needs. goja's parser takes exponential
	// time on arrow functions nested in default parameters, and cannot be stopped.
	compileTimeout = 10 * time.Second
	// compilesPerUser includes those that have timed out and still run. It bounds
	// the CPU that one user can tie up, and leaves other users their turns.
	compilesPerUser = 2
)

// Compile returns the first mistake in a draft's code, as a save would. The draft may lack any other part.
func (s *Service) Compile(ctx context.Context, draft schema.Function) error {
	if len(draft.Code) > schema.MaxDefinitionBytes {
		return wire.Errorf(wire.DefinitionTooLarge, "the code has %d bytes; a whole definition may have %d", len(draft.Code), schema.MaxDefinitionBytes)
	}
	if normalized, err := draft.Normalized(); err == nil {
		draft = normalized
	}
	return s.compile(ctx, &draft)
}

func (s *Service) compile(ctx context.Context, fn *schema.Function) error {
	err := s.compiles.run(ctx, s.caller(ctx).Name, func() error {
		_, err := script.TraitsOf(s.keyspaces, fn)
		return err
	})
	if mistake, ok := errors.AsType[*script.CompileError](err); ok {
		return wire.NewError(wire.CompilationFailed, wire.Compilation{
			Description: mistake.Message, Line: mistake.Line, Column: mistake.Column, Index: mistake.Index,
			Area: "handlerCode", Language: "JavaScript",
		})
	}
	return err
}

// compiles has a channel for each user's name, with a value in it for each compile that runs.
type compiles struct{ byUser sync.Map }

// run waits for a turn and then for compile, each for compileTimeout at most.
func (c *compiles) run(ctx context.Context, user string, compile func() error) error {
	stored, _ := c.byUser.LoadOrStore(user, make(chan struct{}, compilesPerUser))
	running := stored.(chan struct{})
	select {
	case running <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(compileTimeout):
		return wire.Errorf(wire.Busy, "you have %d compiles running, which is the limit: try again, and restart the API if they never end", compilesPerUser)
	}
	compiled := make(chan error, 1)
	go func() {
		defer func() { <-running }()
		compiled <- compile()
	}()
	select {
	case err := <-compiled:
		return err
	case <-time.After(compileTimeout):
		return &script.CompileError{Message: "the code takes over " + compileTimeout.String() + " to compile: nest it less deeply"}
	}
}
