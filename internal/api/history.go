package api

import (
	"net/http"
	"strconv"

	"millrace/internal/api/wire"
)

func (s *server) historyRoutes() routes {
	return routes{
		function + "/history":           {"GET": viewer.may(s.listVersions)},
		function + "/history/{version}": {"GET": viewer.may(s.showVersion)},
		function + "/rollback":          {"POST": manager.may(s.rollBack)},
	}
}

func (s *server) listVersions(w http.ResponseWriter, r *http.Request) error {
	versions, err := s.functions.History(r.Context(), nameOf(r))
	if err != nil {
		return err
	}
	for i := range versions {
		versions[i].Function = nil
	}
	return reply(w, versions)
}

func (s *server) showVersion(w http.ResponseWriter, r *http.Request) error {
	wanted, err := strconv.Atoi(r.PathValue("version"))
	if err != nil || wanted < 1 {
		return wire.Errorf(wire.InvalidRequest, "the version is %q, but must be a whole number from 1", r.PathValue("version"))
	}
	record, err := s.record(r)
	if err != nil {
		return err
	}
	version, err := s.functions.Version(r.Context(), record, wanted)
	if err != nil {
		return err
	}
	return reply(w, version)
}

func (s *server) rollBack(w http.ResponseWriter, r *http.Request) error {
	wanted, err := number(r, "version", 0)
	if err != nil {
		return err
	}
	restart, err := flag(r, "restart")
	if err != nil {
		return err
	}
	answer, err := s.functions.Rollback(conditional(w, r), nameOf(r), int(wanted), restart)
	if err != nil {
		return err
	}
	return reply(w, answer)
}
