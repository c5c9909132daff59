package api

import (
	"net/http"

	"millrace/internal/access"
	"millrace/internal/client"
	"millrace/internal/mcpserver"
)

// mcpRoutes grants nothing itself: each tool makes requests of the other routes as the caller.
func (s *server) mcpRoutes() routes {
	serve := func(w http.ResponseWriter, r *http.Request) error {
		caller := access.From(r.Context())
		mcpserver.ServeHTTP(w, r, client.InProcess(http.HandlerFunc(func(w http.ResponseWriter, inner *http.Request) {
			inner = inner.WithContext(access.With(inner.Context(), caller))
			inner.Host, inner.RemoteAddr, inner.TLS = r.Host, r.RemoteAddr, r.TLS
			s.mux.ServeHTTP(w, inner)
		})))
		return nil
	}
	return routes{"/mcp": {"POST": anyUser.may(serve).taking(mcpserver.MaxRequestBytes).relaying()}}
}
