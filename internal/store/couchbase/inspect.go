package couchbase

import (
	"cmp"
	"context"
	"errors"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
)

// seqnosOn asks one server, counted from 0, about the vBuckets that are active on it.
func seqnosOn(ctx context.Context, agent *gocbcore.DCPAgent, server int, filter *gocbcore.GetVbucketSeqnoFilterOptions) ([]gocbcore.VbSeqNoEntry, error) {
	return awaitDCP(ctx, func(done func([]gocbcore.VbSeqNoEntry, error)) (gocbcore.PendingOp, error) {
		return agent.GetVbucketSeqnos(server+1, memd.VbucketStateActive, gocbcore.GetVbucketSeqnoOptions{FilterOptions: filter}, done)
	})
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
