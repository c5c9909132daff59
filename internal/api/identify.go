package api

import (
	"net/http"

	"millrace/internal/access"
	"millrace/internal/api/wire"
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
	return s.authenticate(r, name, password)
}

// authenticate is how every route checks a password, so that a wrong one is counted and audited on any.
func (s *server) authenticate(r *http.Request, name, password string) (p access.Principal, err error) {
	err = s.guesses.Try(r.RemoteAddr, name, password, func() (err error) {
		p, err = s.Users.Authenticate(r.Context(), name, password)
		return err
	})
	if password != "" && wire.HasCode(err, wire.Unauthenticated) {
		noteWrongPassword(r, name)
	}
	return p, err
}

// challenge tells a caller who has not signed in how to. The console has a form, and wants no prompt.
func challenge(w http.ResponseWriter, r *http.Request) {
	if !fromConsole(r) {
		w.Header().Set("WWW-Authenticate", `Basic realm="millrace", charset="UTF-8"`)
	}
}
