package producer

import (
	"errors"

	"millrace/internal/broker"
	"millrace/internal/eventlog"
	"millrace/internal/store"
	"millrace/internal/trouble"
)

// showFailure puts an attempt's failure on its job, unless it only means that the producer must find its place again.
func showFailure(job *trouble.Job, err error) error {
	if errors.Is(err, eventlog.ErrFenced) || errors.Is(err, broker.ErrReconnected) {
		job.Working()
	} else if err != nil {
		job.Fail(err)
	}
	return err
}

// shownSink shows the retries of a partition's stream against its lane.
type shownSink struct {
	store.Sink
	job       *trouble.Job
	partition uint16
	lane      int
}

func (s shownSink) Retrying(err error) {
	if err == nil {
		s.job.PartWorking(int(s.partition))
	} else {
		s.job.FailPart(int(s.partition), err, s.lane)
	}
}
