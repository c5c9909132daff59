package api

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/schema"
)

func healthy(w http.ResponseWriter, _ *http.Request) error {
	return replyBytes(w, textType, []byte("ok\n"))
}

// shownTo returns what the caller may know of a function's findings.
func shownTo(ctx context.Context, record *schema.FunctionRecord, findings schema.Findings) schema.Findings {
	if access.From(ctx).MayInspect(record) != nil {
		return findings.Outlined()
	}
	return findings
}

// allShownTo is shownTo for the findings of every function.
func allShownTo(p access.Principal, findings schema.Findings) schema.Findings {
	if p.Need(access.EventingAdmin) != nil {
		return findings.Outlined()
	}
	return findings
}

// ready says what is stalled only to a caller who may see every function.
func (s *server) ready(w http.ResponseWriter, r *http.Request) error {
	stalls := slices.DeleteFunc(s.Deployments.DiagnoseAll(), func(f schema.Finding) bool { return f.Severity != schema.Stalled })
	if len(stalls) == 0 {
		return healthy(w, r)
	}
	lines := []string{"not ready"}
	if p, err := s.identify(r); err == nil && viewerOfAll(s, r, p) == nil {
		for _, stall := range allShownTo(p, stalls) {
			// A cause may quote a handler's error, which must not add lines.
			lines = append(lines, strings.Join(strings.Fields(stall.String()+" ("+stall.Advice+")"), " "))
		}
	}
	http.Error(w, strings.Join(lines, "\n"), http.StatusServiceUnavailable)
	return nil
}

func (s *server) checkup(w http.ResponseWriter, r *http.Request) error {
	checkup := s.Deployments.Checkup(r.Context())
	checkup.Findings = allShownTo(access.From(r.Context()), checkup.Findings)
	return reply(w, checkup)
}

// namingOutage answers with the cause when the catalog cannot be read, and at once if NATS is gone.
func (s *server) namingOutage(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) (err error) {
		if s.Deployments.JetStream.Conn().IsConnected() {
			if err = next(w, r); err == nil || asRefusal(err).Code != wire.Internal {
				return err
			}
		}
		if outage := s.Deployments.Outage(); outage != nil {
			return wire.Errorf(wire.StoreUnavailable, "%s: %s", outage[0].Cause, outage[0].Advice)
		} else if err == nil {
			return next(w, r)
		}
		return err
	}
}
