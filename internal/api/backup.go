package api

import (
	"errors"
	"io"
	"net/http"

	"millrace/internal/api/wire"
	"millrace/internal/backup"
	"millrace/schema"
)

func (s *server) backupRoutes() routes {
	return routes{
		"/api/v1/installation/backup":  {"GET": admin.may(s.namingOutage(s.backUp)).withAudit()},
		"/api/v1/installation/restore": {"POST": admin.may(s.namingOutage(s.restore)).taking(streamed)},
	}
}

func (s *server) backUp(w http.ResponseWriter, r *http.Request) error {
	snapshot, err := backup.Take(r.Context(), s.Deployments.JetStream, s.Catalog)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/gzip")
	if err := snapshot.Write(r.Context(), w); err != nil {
		s.abort(r, err)
	}
	return nil
}

func (s *server) restore(w http.ResponseWriter, r *http.Request) error {
	restored, err := backup.Restorer{JetStream: s.Deployments.JetStream, Catalog: s.Catalog, Functions: s.functions}.Restore(r.Context(), r.Body)
	if err == nil {
		return reply(w, restored)
	}
	// A client that is still sending would see a broken connection, and not the reason.
	_, _ = io.Copy(io.Discard, r.Body)
	if errors.Is(err, schema.ErrBadBackup) {
		return wire.NewError(wire.MalformedBody, err.Error())
	}
	return err
}
