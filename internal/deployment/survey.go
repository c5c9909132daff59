package deployment

import (
	"context"
	"errors"
	"sync"
	"time"

	"millrace/internal/store"
	"millrace/schema"
)

// Survey serves one request about many functions. It asks about each log and its source
// once, however many functions share them. It is safe for concurrent use.
type Survey struct {
	Manager *Manager

	earliest once[string, time.Time]
	last     once[string, []uint64]
}

// once gives every caller the first one's answer for a key.
type once[K comparable, V any] struct{ answers sync.Map }

func (o *once[K, V]) get(key K, ask func() (V, error)) (V, error) {
	answer, _ := o.answers.LoadOrStore(key, sync.OnceValues(ask))
	return answer.(func() (V, error))()
}

// ReplayFrom is the Manager's.
func (s *Survey) ReplayFrom(ctx context.Context, record *schema.FunctionRecord) (time.Time, error) {
	if record.Deployment == nil || record.Deployment.Log == nil {
		return time.Time{}, nil
	}
	return s.earliest.get(record.Deployment.Log.ID, func() (time.Time, error) { return s.Manager.ReplayFrom(ctx, record) })
}

// Backlog counts the seqnos between a function's checkpoints and its source's
// last changes. Replaced versions and other collections use seqnos too.
func (s *Survey) Backlog(ctx context.Context, record *schema.FunctionRecord, lanes []schema.LaneRecord) (backlog uint64, err error) {
	if record.Deployment == nil || record.Deployment.Log == nil {
		return 0, nil
	}
	log := *record.Deployment.Log
	last, err := s.last.get(log.ID, func() ([]uint64, error) { return s.Manager.lastChanges(ctx, log) })
	if errors.Is(err, store.ErrReplaced) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	backlogs, err := s.Manager.backlogs(ctx, log, last, lanes)
	for _, lane := range backlogs {
		backlog += lane
	}
	return backlog, err
}
