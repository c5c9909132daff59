package api

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"millrace/internal/api/wire"
	"millrace/internal/console"
)

// withConsole serves the console's files before the routes, and both only under a trusted name.
func (s *server) withConsole(routes http.Handler) http.Handler {
	files := console.Files()
	foreign := s.serve(func(_ http.ResponseWriter, r *http.Request) error {
		return wire.Errorf(wire.Forbidden, "this server does not answer to the name %.255q: use its address, or add the name to api.allowed_hosts", hostOf(r))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file := files[r.URL.Path]
		switch {
		case !s.trustsHost(r, file != nil):
			foreign.ServeHTTP(w, r)
		case file != nil && (r.Method == http.MethodGet || r.Method == http.MethodHead):
			file.ServeHTTP(w, r)
		default:
			// Whatever a document or a log holds, a browser runs none of it.
			w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
			routes.ServeHTTP(w, r)
		}
	})
}

// trustsHost keeps out a page whose own name has been pointed at this server, which a browser takes for the same origin.
func (s *server) trustsHost(r *http.Request, forFile bool) bool {
	host := hostOf(r)
	// Nobody else's DNS answers for these.
	if _, err := netip.ParseAddr(host); err == nil || host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	if len(s.AllowedHosts) > 0 {
		return r.URL.Path == "/healthz" || r.URL.Path == "/readyz" || slices.ContainsFunc(s.AllowedHosts, func(allowed string) bool {
			domain, wild := strings.CutPrefix(strings.ToLower(allowed), "*")
			return host == domain || wild && strings.HasSuffix(host, domain)
		})
	}
	// A browser has checked our certificate against the name. Other clients reach us by names that we cannot know.
	fromPage := forFile || fromConsole(r) || r.Header.Get("Origin") != ""
	return r.TLS != nil || !fromPage
}

func hostOf(r *http.Request) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), "."))
}
