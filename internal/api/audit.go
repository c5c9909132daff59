package api

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"millrace/internal/access"
	"millrace/internal/api/wire"
)

// auditLine tells of one request. It never holds a body, a password or an error's text, which may quote either.
type auditLine struct {
	user  string
	notes []any
	// wrongPassword makes a line even on a route that needs no password.
	wrongPassword bool
}

type auditKey struct{}

// noteInAudit adds to the request's line what its URL does not say.
func noteInAudit(r *http.Request, key string, value any) { noteIn(r.Context(), key, value) }

func noteIn(ctx context.Context, key string, value any) {
	line, ok := ctx.Value(auditKey{}).(*auditLine)
	if ok && key == "user" {
		line.user = clipped(fmt.Sprint(value))
	} else if ok {
		line.notes = append(line.notes, key, value)
	}
}

func noteWrongPassword(r *http.Request, user string) {
	if line, ok := r.Context().Value(auditKey{}).(*auditLine); ok {
		line.user, line.wrongPassword = clipped(user), true
	}
}

// noteResults names each function of a bulk request with its own outcome.
func noteResults(ctx context.Context, names []string, results []wire.Result) {
	outcomes := make([]string, len(names))
	for i, name := range names {
		outcomes[i] = clipped(name) + ":" + cmp.Or(wire.NewError(results[i].Code, nil).Name, "ok")
	}
	noteIn(ctx, "functions", outcomes)
}

func clipped(text string) string { return fmt.Sprintf("%.512s", text) }

// audited writes a line for each change and each refusal of a caller. A request that only asks how to sign in is neither.
func (s *server) audited(e endpoint, next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) (err error) {
		line, outcome := &auditLine{}, "broken_off"
		defer func() {
			changes := !e.relays && (e.audited || r.Method != http.MethodGet && r.Method != http.MethodHead)
			if line.wrongPassword {
				outcome = access.ErrUnauthenticated.Name
			}
			if changes || line.wrongPassword || wire.HasCode(err, wire.Forbidden) {
				s.writeAudit(r, line, outcome)
			}
		}()
		if err = next(w, r.WithContext(context.WithValue(r.Context(), auditKey{}, line))); err != nil {
			outcome = asRefusal(err).Name
		} else {
			outcome = "ok"
		}
		return err
	}
}

func (s *server) writeAudit(r *http.Request, line *auditLine, outcome string) {
	record := slog.NewRecord(time.Now(), slog.LevelInfo, "audit", 0)
	record.Add("user", line.user, "method", clipped(r.Method), "path", clipped(r.URL.EscapedPath()))
	query := r.URL.Query()
	for _, name := range []string{"bucket", "scope", "name", "appName", "keyspace", "key", "version", "from"} {
		if query.Has(name) {
			record.Add("query_"+name, clipped(query.Get(name)))
		}
	}
	record.Add(line.notes...)
	record.Add("outcome", outcome, "remote", r.RemoteAddr)
	// Only a Logger asks for the level.
	if err := cmp.Or(s.Audit, s.Logger).Handler().Handle(r.Context(), record); err != nil {
		s.Logger.Error("an audit line was lost", "error", err)
	}
}
