package api

import (
	"net/http"

	"millrace/internal/access"
)

// identify returns who sent a request. One that is made inside the process has its principal already.
func (s *server) identify(r *http.Request) (access.Principal, error) {
	if p := access.From(r.Context()); p.Name != "" {
		return p, nil
	}
	// A password that the browser remembers must not outlast a sign-out.
	if fromConsole(r) {
		return s.signedIn(r)
	}
	name, password, _ := r.BasicAuth()
	return s.Users.Authenticate(r.Context(), name, password)
}

// challenge tells a caller who has not signed in how to. The console has a form, and wants no prompt.
func challenge(w http.ResponseWriter, r *http.Request) {
	if !fromConsole(r) {
		w.Header().Set("WWW-Authenticate", `Basic realm="millrace", charset="UTF-8"`)
	}
}
