package api

import (
	"net/http"

	"millrace/internal/api/wire"
	"millrace/schema"
)

func (s *server) holdRoutes() routes {
	return routes{function + "/release": {"POST": manager.may(s.release)}}
}

func (s *server) release(w http.ResponseWriter, r *http.Request) error {
	from := r.URL.Query().Get("from")
	fromNow := from == "now" || from == schema.BoundaryFromNow
	if !fromNow && from != schema.BoundaryEverything {
		return wire.Errorf(wire.InvalidRequest, "from is %q, but must be everything or now", from)
	}
	return acknowledge(w, s.functions.Release(r.Context(), nameOf(r), fromNow), "Function: %s is Resuming", nameOf(r))
}
