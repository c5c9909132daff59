package main

import (
	"context"
	"fmt"

	"millrace/internal/client"
	"millrace/schema"
)

// defineMany returns count functions that differ only in their names. The first is the one that define returns.
func defineMany(code string, count int) []schema.Function {
	functions := make([]schema.Function, count)
	for n := range functions {
		if functions[n] = define(code); n > 0 {
			functions[n].Name += fmt.Sprint("-", n)
		}
	}
	return functions
}

// inTurn acts on each function, until one fails.
func inTurn(ctx context.Context, functions []schema.Function, act func(ctx context.Context, name string) error) error {
	for _, fn := range functions {
		if err := act(ctx, fn.Name); err != nil {
			return err
		}
	}
	return nil
}

// deployAll returns once every function has caught up.
func (r *rig) deployAll(ctx context.Context, functions []schema.Function) error {
	for _, fn := range functions {
		if err := steps(
			func() error { return r.client.Import(ctx, fn) },
			func() error { return r.client.Deploy(ctx, fn.Name, client.DeployOptions{}) },
		); err != nil {
			return err
		}
	}
	return inTurn(ctx, functions, r.client.Wait)
}
