package api

import (
	"maps"
	"net/http"

	"millrace/internal/api/wire"
	"millrace/schema"
)

func (s *server) showServerConfig(w http.ResponseWriter, r *http.Request) error {
	config, err := s.Catalog.ServerConfig(r.Context())
	if err == nil {
		config, err = config.Normalized()
	}
	if err != nil {
		return err
	}
	return reply(w, config)
}

// saveServerConfig changes only the settings that the body names.
func (s *server) saveServerConfig(w http.ResponseWriter, r *http.Request) error {
	if !scopeOf(r).Global() {
		return wire.Errorf(wire.InvalidRequest, "the config applies to every function: leave out bucket and scope")
	}
	var changes schema.ServerConfig
	if err := readJSON(w, r, &changes); err != nil {
		return err
	}
	err := s.Catalog.EditServerConfig(r.Context(), func(config *schema.ServerConfig) (err error) {
		merged := schema.ServerConfig{}
		maps.Copy(merged, *config)
		maps.Copy(merged, changes)
		if *config, err = merged.Normalized(); err != nil {
			return wire.NewError(wire.InvalidConfig, err.Error())
		}
		return nil
	})
	return acknowledge(w, err, "Stored config")
}
