package main

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/api/wire"
	"millrace/schema"
)

const copiesInFlight = 2048

// copier is the baseline of the enrich cases: gocbcore alone, with each DCP mutation
// sent straight on as an asynchronous Set. It has no log, no JavaScript and no checkpoints.
type copier struct {
	kv          *gocbcore.Agent
	destination uint32
	inFlight    chan struct{}
	// left counts the documents still to be stored. ended has the first failure, or nil when none is left.
	left  atomic.Int64
	ended chan error
}

func (r *rig) bareConfig() gocbcore.AgentConfig {
	return gocbcore.AgentConfig{
		BucketName:     source.Bucket,
		SeedConfig:     gocbcore.SeedConfig{MemdAddrs: []string{r.Sandbox.KVAddr()}},
		SecurityConfig: gocbcore.SecurityConfig{Auth: gocbcore.PasswordAuthProvider{Username: wire.User, Password: r.password}},
		IoConfig:       gocbcore.IoConfig{UseCollections: true},
		KVConfig:       gocbcore.KVConfig{MaxQueueSize: 2 * copiesInFlight},
		HTTPConfig:     gocbcore.HTTPConfig{MaxIdleConnsPerHost: serviceWidth},
	}
}

// bareAgent is a baseline's own connection, which lasts as long as the rig.
func (r *rig) bareAgent() (*gocbcore.Agent, error) {
	agent, err := gocbcore.CreateAgent(new(r.bareConfig()))
	if err == nil {
		r.onClose(func() { _ = agent.Close() })
	}
	return agent, err
}

// fromLatest starts a DCP stream at the vBucket's present.
const fromLatest memd.DcpStreamAddFlag = 0x40

// bareCopy copies so many documents: those that are stored or, unless load is nil, those that it writes.
func bareCopy(ctx context.Context, r *rig, source, to schema.Keyspace, count int, load func() error) (err error) {
	config := r.bareConfig()
	c := &copier{inFlight: make(chan struct{}, copiesInFlight), ended: make(chan error, 1)}
	c.left.Store(int64(count))
	if c.kv, err = gocbcore.CreateAgent(&config); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.kv.Close()) }()
	dcp, err := gocbcore.CreateDcpAgent(&gocbcore.DCPAgentConfig{BucketName: config.BucketName, SeedConfig: config.SeedConfig,
		SecurityConfig: config.SecurityConfig, IoConfig: config.IoConfig}, "bare-copy", memd.DcpOpenFlagProducer)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dcp.Close()) }()

	from, err := collectionID(c.kv, source)
	if err != nil {
		return err
	}
	if c.destination, err = collectionID(c.kv, to); err != nil {
		return err
	}
	ends, err := call(func(done func([]gocbcore.VbSeqNoEntry, error)) (gocbcore.PendingOp, error) {
		return dcp.GetVbucketSeqnos(1, memd.VbucketStateActive, gocbcore.GetVbucketSeqnoOptions{}, done)
	})
	if err != nil {
		return err
	}
	options := gocbcore.OpenStreamOptions{FilterOptions: &gocbcore.OpenStreamFilterOptions{CollectionIDs: []uint32{from}}}
	var opened sync.WaitGroup
	for _, end := range ends {
		flags := memd.DcpStreamAddFlagActiveOnly
		if load != nil {
			flags, end.SeqNo = flags|fromLatest, math.MaxUint64
		}
		opened.Add(1)
		answered := func(_ []gocbcore.FailoverEntry, err error) {
			c.End(gocbcore.DcpStreamEnd{}, err)
			opened.Done()
		}
		if _, err := dcp.OpenStream(end.VbID, flags, 0, 0, end.SeqNo, 0, 0, c, options, answered); err != nil {
			return err
		}
	}
	if opened.Wait(); load != nil {
		if err := load(); err != nil {
			return err
		}
	}
	select {
	case err = <-c.ended:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func call[T any](start func(done func(T, error)) (gocbcore.PendingOp, error)) (value T, err error) {
	answered := make(chan error, 1)
	if _, err := start(func(v T, err error) { value = v; answered <- err }); err != nil {
		return value, err
	}
	err = <-answered
	return value, err
}

func collectionID(kv *gocbcore.Agent, keyspace schema.Keyspace) (uint32, error) {
	reply, err := call(func(done func(*gocbcore.GetCollectionIDResult, error)) (gocbcore.PendingOp, error) {
		return kv.GetCollectionID(keyspace.Scope, keyspace.Collection, gocbcore.GetCollectionIDOptions{Deadline: time.Now().Add(time.Minute)}, done)
	})
	if err != nil {
		return 0, err
	}
	return reply.CollectionID, nil
}

func (c *copier) Mutation(m gocbcore.DcpMutation) {
	c.inFlight <- struct{}{}
	if _, err := c.kv.Set(gocbcore.SetOptions{Key: m.Key, Value: m.Value, CollectionID: c.destination}, c.stored); err != nil {
		c.stored(nil, err)
	}
}

func (c *copier) stored(_ *gocbcore.StoreResult, err error) {
	if <-c.inFlight; c.left.Add(-1) == 0 || err != nil {
		c.finish(err)
	}
}

func (c *copier) End(_ gocbcore.DcpStreamEnd, err error) {
	if err != nil {
		c.finish(err)
	}
}

func (c *copier) finish(err error) {
	select {
	case c.ended <- err:
	default:
	}
}

func (*copier) SnapshotMarker(gocbcore.DcpSnapshotMarker)           {}
func (*copier) Deletion(gocbcore.DcpDeletion)                       {}
func (*copier) Expiration(gocbcore.DcpExpiration)                   {}
func (*copier) CreateCollection(gocbcore.DcpCollectionCreation)     {}
func (*copier) DeleteCollection(gocbcore.DcpCollectionDeletion)     {}
func (*copier) FlushCollection(gocbcore.DcpCollectionFlush)         {}
func (*copier) CreateScope(gocbcore.DcpScopeCreation)               {}
func (*copier) DeleteScope(gocbcore.DcpScopeDeletion)               {}
func (*copier) ModifyCollection(gocbcore.DcpCollectionModification) {}
func (*copier) OSOSnapshot(gocbcore.DcpOSOSnapshot)                 {}
func (*copier) SeqNoAdvanced(gocbcore.DcpSeqNoAdvanced)             {}
