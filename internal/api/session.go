package api

import (
	"context"
	"crypto/subtle"
	"net/http"
	"strings"
	"time"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/internal/session"
)

// consoleHeader marks the console's requests. A link, a form or another origin's script cannot
// send it, so the cookie counts only beside it.
const consoleHeader = "X-Millrace-Console"

const sessionPatience = 3 * time.Second

func fromConsole(r *http.Request) bool { return r.Header.Get(consoleHeader) != "" }

func (s *server) consoleRoutes() routes {
	return routes{
		"/api/v1/session":  {"GET": open(s.showSession), "POST": open(s.signIn), "DELETE": open(s.signOut)},
		"/api/v1/overview": {"GET": anyUser.may(s.overviewing())},
		"/api/v1/compile":  {"POST": anyManager.may(s.compile).relaying()},
		"/api/v1/keys":     {"GET": reader.may(s.listKeys)},
	}
}

// withCookie runs use with the request's cookie, whose value is empty if there is none. Browsers
// send a host's cookies to all of its ports, so each installation has its own name.
func (s *server) withCookie(r *http.Request, use func(context.Context, session.Keeper, *http.Cookie) error) error {
	return s.namingOutage(func(_ http.ResponseWriter, r *http.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), sessionPatience)
		defer cancel()
		if s.realm.Load() == nil {
			realm, err := s.Catalog.Realm(ctx)
			if err != nil {
				return err
			}
			s.realm.Store(&realm)
		}
		// With no Path, it goes only to /api/v1, under whatever prefix a proxy adds. A proxy's TLS shows in Origin.
		cookie := &http.Cookie{ //nolint:gosec // A Secure cookie would be dropped without TLS.
			Name: "millrace_" + *s.realm.Load(), HttpOnly: true, SameSite: http.SameSiteStrictMode,
			Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
		}
		if sent, err := r.Cookie(cookie.Name); err == nil && fromConsole(r) {
			cookie.Value = sent.Value
		}
		return use(ctx, session.Keeper{Catalog: s.Catalog, Users: s.Users}, cookie)
	})(nil, r)
}

// signedIn returns who holds the request's cookie.
func (s *server) signedIn(r *http.Request) (p access.Principal, err error) {
	if len(r.Cookies()) == 0 {
		return p, session.ErrEnded
	}
	err = s.withCookie(r, func(ctx context.Context, sessions session.Keeper, cookie *http.Cookie) (err error) {
		p, err = sessions.Holder(ctx, cookie.Value)
		return err
	})
	return p, err
}

// showSession answers nobody with 200 too, since a browser logs each refusal as an error.
func (s *server) showSession(w http.ResponseWriter, r *http.Request) error {
	p, err := s.identify(r)
	if wire.HasCode(err, wire.Unauthenticated) {
		return reply(w, wire.Session{})
	} else if err != nil {
		return err
	}
	return reply(w, sessionOf(p))
}

func (s *server) signIn(w http.ResponseWriter, r *http.Request) error {
	var given wire.SignIn
	if err := readJSON(w, r, &given); err != nil {
		return err
	}
	if given.Token != "" && subtle.ConstantTimeCompare([]byte(given.Token), []byte(s.SignInToken)) == 1 {
		given.User, given.Password = wire.User, s.Password
	}
	noteInAudit(r, "user", given.User)
	p, err := s.authenticate(r, given.User, given.Password)
	if err != nil {
		return err
	}
	return s.withCookie(r, func(ctx context.Context, sessions session.Keeper, cookie *http.Cookie) (err error) {
		if err = sessions.End(ctx, cookie.Value); err == nil {
			cookie.Value, err = sessions.Begin(ctx, p)
		}
		if err != nil {
			return err
		}
		cookie.MaxAge = int(session.Life.Seconds())
		http.SetCookie(w, cookie)
		return reply(w, sessionOf(p))
	})
}

func (s *server) signOut(w http.ResponseWriter, r *http.Request) error {
	return s.withCookie(r, func(ctx context.Context, sessions session.Keeper, cookie *http.Cookie) error {
		if err := sessions.End(ctx, cookie.Value); err != nil {
			return err
		}
		cookie.Value, cookie.MaxAge = "", -1
		http.SetCookie(w, cookie)
		return acknowledge(w, nil, "Signed out")
	})
}

func sessionOf(p access.Principal) wire.Session { return wire.Session{User: &p.Name, Roles: p.Roles} }
