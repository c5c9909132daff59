package api

import (
	"errors"
	"net/http"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// compile answers 200 for code with a mistake, since an editor asks at every pause in typing.
func (s *server) compile(w http.ResponseWriter, r *http.Request) error {
	var draft schema.Function
	if err := readJSON(w, r, &draft); err != nil {
		return err
	}
	err := s.functions.Compile(r.Context(), draft)
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		if mistake, ok := refusal.Compilation(); ok {
			return reply(w, wire.Mistakes{Errors: []wire.Compilation{mistake}})
		}
	}
	if err != nil {
		return err
	}
	return reply(w, wire.Mistakes{Errors: []wire.Compilation{}})
}
