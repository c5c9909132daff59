package api

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"millrace/internal/access"
	"millrace/internal/api/wire"
)

// maxSmallBytes limits the body of a route that takes a few fields at most.
const maxSmallBytes = 64 << 10

// streamed is the limit of a body that is never held whole.
const streamed = -1

func (s *server) dispatch(route methods) handler {
	allowed := strings.Join(slices.Sorted(maps.Keys(route)), ", ")
	other := anyUser.may(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Allow", allowed)
		return wire.Errorf(wire.MethodNotAllowed, "this route takes %s, not %s", allowed, r.Method)
	})
	if route[http.MethodGet].handle != nil && route[http.MethodGet].need == nil {
		other.need = nil
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		if e, ok := route[r.Method]; ok {
			return s.guard(e, w, r)
		}
		return s.guard(other, w, r)
	}
}

// guard serves a request if its sender may make it. It refuses changes that
// another site's page has made a browser send with a remembered password.
func (s *server) guard(e endpoint, w http.ResponseWriter, r *http.Request) error {
	if err := s.crossOrigin.Check(r); err != nil {
		return wire.NewError(wire.Forbidden, err.Error())
	}
	if e.need == nil {
		return e.handle(w, r)
	}
	p, err := s.identify(r)
	if wire.HasCode(err, wire.Unauthenticated) {
		challenge(w, r)
	}
	if err != nil {
		return err
	}
	r = r.WithContext(access.With(r.Context(), p))
	if err := e.need(s, r, p); err != nil {
		return err
	}
	return s.mindingDisk(e.handle)(w, r)
}
