package consumer

import (
	"context"
	"sync/atomic"

	"millrace/internal/catalog"
	"millrace/internal/tasks"
	"millrace/schema"
)

// serverConfig follows the settings of a function's scope.
type serverConfig struct{ curlDisabled atomic.Bool }

// CurlDisabled reports the server setting enable_curl.
func (s *serverConfig) CurlDisabled() bool { return s.curlDisabled.Load() }

// follow returns once the settings are known, and keeps them current until ctx ends.
func (s *serverConfig) follow(ctx context.Context, c *catalog.Catalog, scope schema.FunctionScope, failed func(error)) error {
	apply := func(config schema.ServerConfig) { s.curlDisabled.Store(config.For(scope).CurlDisabled()) }
	config, err := c.ServerConfig(ctx)
	if err != nil {
		return err
	}
	apply(config)
	go func() { _ = tasks.Retry(ctx, failed, func() error { return c.WatchServerConfig(ctx, apply) }) }()
	return nil
}
