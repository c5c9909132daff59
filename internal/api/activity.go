package api

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"

	"millrace/internal/api/wire"
	"millrace/schema"
)

const (
	defaultLogBytes = 40960
	maxLogBytes     = 64 << 20
)

func (s *server) wait(w http.ResponseWriter, r *http.Request) error {
	record, err := s.record(r)
	if err != nil {
		return err
	}
	if err = s.Deployments.Wait(r.Context(), record); err != nil {
		if now, readErr := s.record(r); readErr == nil {
			err = cmp.Or(notProcessing(now), err)
		}
	}
	return acknowledge(w, err, "Function: %s has caught up", nameOf(r))
}

func notProcessing(record *schema.FunctionRecord) error {
	const text = "function %s is %s, so it cannot catch up: %s it first"
	switch deployed, processing := record.State.Flags(); {
	case !deployed:
		return wire.Errorf(wire.NotDeployed, text, record.Function.PrintedName(), record.State, "deploy")
	case !processing && record.Held() != "":
		return wire.Errorf(wire.Paused, "function %s cannot catch up, as %s", record.Function.PrintedName(), record.Held())
	case !processing:
		return wire.Errorf(wire.Paused, text, record.Function.PrintedName(), record.State, "resume")
	}
	return nil
}

func (s *server) tail(r *http.Request) (record *schema.FunctionRecord, text []byte, cursor uint64, err error) {
	size, err := number(r, "size", defaultLogBytes)
	if err == nil {
		record, err = s.record(r)
	}
	if err == nil {
		text, cursor, err = s.Deployments.TailLog(r.Context(), record, int(min(size, maxLogBytes)))
	}
	return record, text, cursor, err
}

// appLog gives the newest line first, as Couchbase does.
func (s *server) appLog(w http.ResponseWriter, r *http.Request) error {
	_, text, _, err := s.tail(r)
	if err != nil {
		return err
	}
	lines := slices.Collect(bytes.Lines(text))
	slices.Reverse(lines)
	return replyBytes(w, textType, bytes.Join(lines, nil))
}

// log gives the oldest line first. A follower that has the headers misses no later line.
func (s *server) log(w http.ResponseWriter, r *http.Request) error {
	follow, err := flag(r, "follow")
	if err != nil {
		return err
	}
	record, text, cursor, err := s.tail(r)
	if err != nil {
		return err
	}
	if !follow {
		return replyBytes(w, textType, text)
	}
	w.Header().Set("Content-Type", textType)
	send := func(lines []byte) error {
		if _, err := w.Write(lines); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	}
	if err = send(text); err == nil {
		err = s.Deployments.FollowLog(r.Context(), record, cursor, send)
	}
	if err != nil {
		s.abort(r, err)
	}
	return nil
}
