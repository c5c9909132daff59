package api

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/internal/tasks"
)

// recheckEvery is how long a request that stays open, such as one that follows a log, outlasts its caller's rights.
const recheckEvery = 2 * time.Second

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

func (s *server) guard(e endpoint, w http.ResponseWriter, r *http.Request) error {
	limitBodyTime(w, r, time.Now().Add(bodyPatience))
	handle := e.handle
	if e.need != nil && !e.relays {
		handle = s.mindingDisk(handle)
	}
	return s.audited(e, s.admitting(e.need, s.limited(e, handle)))(w, r)
}

// admitting serves a request if its sender may make it. It refuses changes that
// another site's page has made a browser send with a remembered password.
func (s *server) admitting(needed need, next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := s.crossOrigin.Check(r); err != nil {
			return wire.NewError(wire.Forbidden, err.Error())
		}
		if needed == nil {
			return next(w, r)
		}
		p, err := s.identify(r)
		if wire.HasCode(err, wire.Unauthenticated) {
			challenge(w, r)
		}
		if err != nil {
			claimed, _, _ := r.BasicAuth()
			noteInAudit(r, "user", claimed)
			return err
		}
		noteInAudit(r, "user", p.Name)
		ctx, end := context.WithCancelCause(access.With(r.Context(), p))
		defer end(nil)
		r = r.WithContext(ctx)
		if err := needed(s, r, p); err != nil {
			return err
		}
		defer time.AfterFunc(recheckEvery, func() { end(s.awaitRefusal(needed, r, p)) }).Stop()
		return next(w, r)
	}
}

// awaitRefusal returns once the request has ended, or p may no longer make it.
func (s *server) awaitRefusal(needed need, r *http.Request, p access.Principal) error {
	for {
		now, err := s.Users.Refresh(r.Context(), p)
		if err == nil && fromConsole(r) {
			now, err = s.signedIn(r)
		}
		if err == nil {
			err = needed(s, r, now)
		}
		if wire.HasCode(err, wire.Unauthenticated) || wire.HasCode(err, wire.Forbidden) {
			return err
		}
		if err := tasks.Sleep(r.Context(), recheckEvery); err != nil {
			return err
		}
	}
}
