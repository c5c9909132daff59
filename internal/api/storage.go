package api

import (
	"net/http"
	"path"
	"slices"

	"millrace/internal/api/wire"
)

func (s *server) storageUsage(w http.ResponseWriter, r *http.Request) error {
	usage, err := s.Deployments.Storage.Usage(r.Context())
	if err != nil {
		return err
	}
	return reply(w, usage)
}

// mindingDisk makes a request that a full disk would hold up fail at once, with that cause.
func (s *server) mindingDisk(next handler) handler {
	disk := s.Deployments.Storage.Disk
	return func(w http.ResponseWriter, r *http.Request) error {
		if disk.Full() != nil {
			// Whoever has just made room need not wait for the next check.
			disk.Check()
		}
		if !worksOnFullDisk(r, disk.Stuck()) {
			if full := disk.Full(); full != nil {
				return full
			}
			ctx, stop := disk.UntilFull(r.Context())
			defer stop()
			r = r.WithContext(ctx)
		}
		err := next(w, r)
		if full := disk.Full(); err != nil && full != nil {
			if code := asRefusal(err).Code; code == wire.Internal || code == wire.StoreUnavailable {
				return full
			}
		}
		return err
	}
}

// worksOnFullDisk allows looking, and while small writes still succeed, what frees space.
func worksOnFullDisk(r *http.Request, stuck bool) bool {
	action := path.Base(r.Pattern)
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case action == "wait":
		return false
	case slices.Contains([]string{"document", "documents", "keyspaces"}, action):
		return reads && !stuck
	}
	return reads || !stuck && (r.Method == http.MethodDelete || slices.Contains([]string{"undeploy", "pause", "drop"}, action))
}
