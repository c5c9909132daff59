package api

import (
	"cmp"
	"net/http"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// configScope refuses a scope that would otherwise be taken for the global one.
func configScope(r *http.Request) (schema.FunctionScope, error) {
	scope := scopeOf(r)
	name := cmp.Or(scope.Scope, schema.Wildcard)
	if scope.Global() && name != schema.Wildcard {
		return scope, wire.Errorf(wire.InvalidRequest, "scope %q needs a bucket", name)
	}
	if err := schema.NewKeyspace(scope.Bucket, name, schema.Wildcard).CheckNames(); err != nil && !scope.Global() {
		return scope, wire.NewError(wire.InvalidRequest, err.Error())
	}
	return scope, nil
}

func (s *server) showServerConfig(w http.ResponseWriter, r *http.Request) error {
	scope, err := configScope(r)
	if err != nil {
		return err
	}
	config, err := s.Catalog.ServerConfig(r.Context())
	if err == nil {
		config, err = config.For(scope).Normalized()
	}
	if err != nil {
		return err
	}
	return reply(w, config)
}

// saveServerConfig changes only the settings that the body names.
func (s *server) saveServerConfig(w http.ResponseWriter, r *http.Request) error {
	var changes map[string]any
	if err := readJSON(w, r, &changes); err != nil {
		return err
	}
	return acknowledge(w, s.editServerConfig(r, func(config schema.ServerConfig, scope schema.FunctionScope) (schema.ServerConfig, error) {
		next, err := config.With(scope, changes)
		if err != nil {
			return nil, wire.NewError(wire.InvalidConfig, err.Error())
		}
		return next, nil
	}), "Stored config")
}

func (s *server) deleteServerConfig(w http.ResponseWriter, r *http.Request) error {
	return acknowledge(w, s.editServerConfig(r, func(config schema.ServerConfig, scope schema.FunctionScope) (schema.ServerConfig, error) {
		if scope.Global() {
			return nil, wire.Errorf(wire.InvalidRequest, "only a scope's config can be deleted: give bucket and scope")
		}
		return config.Without(scope), nil
	}), "Deleted config")
}

// editServerConfig refuses a change that would forbid a running function.
func (s *server) editServerConfig(r *http.Request, edit func(schema.ServerConfig, schema.FunctionScope) (schema.ServerConfig, error)) error {
	scope, err := configScope(r)
	if err != nil {
		return err
	}
	records, err := s.functions.List(r.Context())
	if err != nil {
		return err
	}
	return s.Catalog.EditServerConfig(r.Context(), func(config *schema.ServerConfig) error {
		next, err := edit(*config, scope)
		if err != nil {
			return err
		}
		for _, record := range records {
			fn := &record.Function
			if _, running := record.State.Flags(); running && next.For(fn.Scope).Forbids(fn) && !config.For(fn.Scope).Forbids(fn) {
				return wire.Errorf(wire.InvalidRequest, "disable_curl_binding would forbid function %s, which has a URL binding: pause or undeploy it first", fn.PrintedName())
			}
		}
		*config = next
		return nil
	})
}
