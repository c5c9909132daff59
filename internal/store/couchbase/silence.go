package couchbase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/couchbase/gocbcore/v10"

	"millrace/internal/store"
	"millrace/internal/tasks"
)

// probeEvery is how often a feed's connections must prove that they answer. gocbcore
// replies to the server's no-ops, one in 180 s, but does not notice when they stop.
const probeEvery = 5 * time.Second

var errSilent = fmt.Errorf("%w: its DCP connection has gone silent", store.ErrUnavailable)

// awaitSilence returns errSilent once a server of the feed does not answer, or ctx's cause.
// gocbcore reads answers ahead of events, so a blocked sink does not delay them.
func (f *feed) awaitSilence(ctx context.Context) error {
	for tasks.Sleep(ctx, probeEvery) == nil {
		// A connection that breaks ends its streams by itself.
		if err := eachServersSeqnos(ctx, f.agent, nil, func(gocbcore.VbSeqNoEntry) {}); errors.Is(err, errNoAnswer) {
			return errSilent
		}
	}
	return context.Cause(ctx)
}

// inspect asks the bucket's inspector. One that does not answer is replaced, which is
// safe because it only reads: a write on an abandoned connection could land after later ones.
func (s *source) inspect(ctx context.Context, ask func(*gocbcore.DCPAgent) error) error {
	for {
		inspector, err := s.inspectors.get("", func() (*gocbcore.DCPAgent, error) { return s.dialDCP(context.WithoutCancel(ctx), idleWindow) })
		if err := cmp.Or(s.replaced(), err); err != nil {
			return err
		}
		if err = ask(inspector); errors.Is(err, errNoAnswer) {
			s.inspectors.drop("", inspector)
		}
		// Another caller may have replaced it meanwhile, over a question from before an outage ended.
		if !errors.Is(err, gocbcore.ErrShutdown) {
			return err
		}
	}
}
