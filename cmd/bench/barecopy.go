package main

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/api/wire"
	"millrace/schema"
)

const copiesInFlight = 2048

// copier is the baseline of the backfill: gocbcore alone, with each DCP mutation
// sent straight on as an asynchronous Set. It has no log, no JavaScript and no checkpoints.
type copier struct {
	kv          *gocbcore.Agent
	destination uint32
	inFlight    chan struct{}
	streams     sync.WaitGroup
	copied      atomic.Int64
	failure     atomic.Pointer[error]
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

func bareCopy(r *rig, to schema.Keyspace, count int) (err error) {
	config := r.bareConfig()
	c := &copier{inFlight: make(chan struct{}, copiesInFlight)}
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
	for _, end := range ends {
		c.streams.Add(1)
		refused := func(_ []gocbcore.FailoverEntry, err error) {
			if err != nil {
				c.End(gocbcore.DcpStreamEnd{}, err)
			}
		}
		_, err := dcp.OpenStream(end.VbID, memd.DcpStreamAddFlagActiveOnly, 0, 0, end.SeqNo, 0, 0, c, options, refused)
		refused(nil, err)
	}
	c.streams.Wait()
	for range copiesInFlight {
		c.inFlight <- struct{}{}
	}
	if failure := c.failure.Load(); failure != nil {
		return *failure
	}
	if copied := c.copied.Load(); copied != int64(count) {
		return fmt.Errorf("copied %d of %d documents", copied, count)
	}
	return nil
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
	if err != nil {
		c.failure.Store(new(err))
	}
	c.copied.Add(1)
	<-c.inFlight
}

func (c *copier) End(_ gocbcore.DcpStreamEnd, err error) {
	if err != nil {
		c.failure.Store(new(err))
	}
	c.streams.Done()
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
