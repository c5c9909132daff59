package lifecycle

import (
	"context"

	"github.com/golang/snappy"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// checkSize looks only at code that is new, so that a lower limit strands no function.
func (s *Service) checkSize(ctx context.Context, fn *schema.Function, stored *schema.FunctionRecord) error {
	if d := stored.Deployment; fn.Code == stored.Function.Code || d != nil && d.LastRun != nil && fn.Code == d.LastRun.Function.Code {
		return nil
	}
	config, err := s.catalog.ServerConfig(ctx)
	if err != nil {
		return err
	}
	if size, limit := len(snappy.Encode(nil, []byte(fn.Code))), config.For(fn.Scope).FunctionSize(); size > limit {
		return wire.Errorf(wire.DefinitionTooLarge, "the code has %d bytes when compressed; the server setting function_size allows %d", size, limit)
	}
	return nil
}

// checkLimits refuses to start a function that its scope's config forbids.
func checkLimits(config schema.ServerConfig, fn *schema.Function, all []*schema.FunctionRecord) error {
	if config.Forbids(fn) {
		return wire.Errorf(wire.InvalidRequest, "function %s has a URL binding, which the server setting disable_curl_binding forbids", fn.PrintedName())
	}
	if !fn.Settings.Bool("cursor_aware") {
		return nil
	}
	others := 0
	for _, record := range all {
		other := &record.Function
		if deployed, _ := record.State.Flags(); deployed && other.PrintedName() != fn.PrintedName() &&
			other.Settings.Bool("cursor_aware") && other.Config.Source().Overlaps(fn.Config.Source()) {
			others++
		}
	}
	if others >= config.CursorLimit() {
		return wire.Errorf(wire.CursorLimit, "the server setting cursor_limit is %d, and %s has that many cursor_aware functions: undeploy one, or raise it",
			config.CursorLimit(), fn.Config.Source())
	}
	return nil
}
