package couchbase

import (
	"cmp"
	"context"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/store"
	"millrace/schema"
)

const (
	maxPath = 1024
	// maxKey is for the default collection. Another's id takes up to four of those bytes.
	maxKey = 250
)

type documents struct {
	follower
	scope, collection string
	maxKey            int
}

func (c *cluster) Documents(ctx context.Context, keyspace schema.Keyspace) (store.Documents, error) {
	d := &documents{scope: keyspace.Scope, collection: keyspace.Collection, maxKey: store.SafeKeySize}
	if err := d.follow(ctx, c, keyspace.Bucket); err != nil {
		return nil, err
	}
	if keyspace == schema.NewKeyspace(keyspace.Bucket, "", "") {
		d.maxKey = maxKey
	}
	return d, nil
}

// badKey is checked before sending, since the server may answer one by closing the connection.
func (d *documents) badKey(key []byte) bool { return len(key) == 0 || len(key) > d.maxKey }

func (d *documents) Get(ctx context.Context, key []byte) (store.Document, error) {
	if d.badKey(key) {
		return store.Document{}, store.ErrBadKey
	}
	if err := d.refresh(ctx); err != nil {
		return store.Document{}, err
	}
	reply, err := await(ctx, func(done func(*gocbcore.GetResult, error)) (gocbcore.PendingOp, error) {
		return d.agent().Get(gocbcore.GetOptions{Key: key, ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline()}, done)
	})
	if err != nil {
		return store.Document{}, err
	}
	return store.Document{Body: reply.Value, JSON: reply.Datatype&uint8(memd.DatatypeFlagJSON) != 0, CAS: uint64(reply.Cas)}, nil
}

func (d *documents) Write(ctx context.Context, w store.Write) (uint64, error) {
	if err := cmp.Or(d.refresh(ctx), d.check(&w)); err != nil {
		return 0, err
	}
	return await(ctx, func(done func(uint64, error)) (gocbcore.PendingOp, error) { return d.start(&w, done) })
}

func (d *documents) Send(w store.Write, done func(uint64, error)) {
	err := cmp.Or(d.refresh(context.Background()), d.check(&w))
	if err == nil {
		_, err = d.start(&w, func(cas uint64, err error) { done(cas, translate(err)) })
		err = translate(err)
	}
	if err != nil {
		done(0, err)
	}
}

func (d *documents) check(w *store.Write) error {
	size := len(w.Body)
	for i := range w.Edits {
		if size += len(w.Edits[i].Value); len(w.Edits[i].Path.Text) > maxPath {
			return errPathTooBig
		}
	}
	switch {
	case d.badKey(w.Key):
		return store.ErrBadKey
	case size > store.MaxBody:
		return store.ErrTooLarge
	case w.Durability != store.NotDurable && w.Durability != store.Replicated &&
		d.agent().Internal().BucketCapabilityStatus(gocbcore.BucketCapabilityDurableWrites) == gocbcore.CapabilityStatusUnsupported:
		return errNoSuchDurability
	}
	return nil
}

// withCAS adapts done to a gocbcore callback, whose reply is nil after an error.
func withCAS[R any](done func(uint64, error), cas func(*R) gocbcore.Cas) func(*R, error) {
	return func(reply *R, err error) {
		if err != nil {
			done(0, err)
		} else {
			done(uint64(cas(reply)), nil)
		}
	}
}

var durabilityLevels = [...]memd.DurabilityLevel{
	store.Majority:                 memd.DurabilityLevelMajority,
	store.MajorityAndPersistActive: memd.DurabilityLevelMajorityAndPersistOnMaster,
	store.PersistToMajority:        memd.DurabilityLevelPersistToMajority,
}

// durabilityTimeout has the server give up on a durable write before the client does.
const durabilityTimeout = opTimeout * 9 / 10

// majorityIfPossible needs a replica, and servers for a majority of the copies. Couchbase has no durable writes with three replicas.
func (d *documents) majorityIfPossible(key []byte) store.Durability {
	topology, err := d.agent().ConfigSnapshot()
	if err != nil {
		return store.NotDurable
	}
	replicas, _ := topology.NumReplicas()
	for replica := 1; replica <= replicas && replicas < 3; replica++ {
		if server, err := topology.KeyToServer(key, uint32(replica)); err == nil && server >= 0 {
			return store.Majority
		}
	}
	return store.NotDurable
}

func (d *documents) start(w *store.Write, done func(uint64, error)) (gocbcore.PendingOp, error) {
	if w.Durability == store.Replicated {
		w.Durability = d.majorityIfPossible(w.Key)
	}
	if needsSubdoc(w) {
		return d.startSubdoc(w, done)
	}
	level := durabilityLevels[w.Durability]
	switch w.Op {
	case store.Touch:
		return d.agent().Touch(gocbcore.TouchOptions{Key: w.Key, Expiry: w.Expiry,
			ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline(),
		}, withCAS(done, func(reply *gocbcore.TouchResult) gocbcore.Cas { return reply.Cas }))
	case store.Delete:
		return d.agent().Delete(gocbcore.DeleteOptions{Key: w.Key, Cas: gocbcore.Cas(w.CAS),
			DurabilityLevel: level, DurabilityLevelTimeout: durabilityTimeout,
			ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline(),
		}, withCAS(done, func(reply *gocbcore.DeleteResult) gocbcore.Cas { return reply.Cas }))
	}
	stored := withCAS(done, func(reply *gocbcore.StoreResult) gocbcore.Cas { return reply.Cas })
	switch {
	case w.Op == store.Insert:
		return d.agent().Add(gocbcore.AddOptions{Key: w.Key, Value: w.Body, Flags: w.Flags, Expiry: w.Expiry,
			DurabilityLevel: level, DurabilityLevelTimeout: durabilityTimeout,
			ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline()}, stored)
	case w.Op == store.Replace || w.CAS != 0:
		return d.agent().Replace(gocbcore.ReplaceOptions{Key: w.Key, Value: w.Body, Flags: w.Flags, Expiry: w.Expiry,
			Cas: gocbcore.Cas(w.CAS), DurabilityLevel: level, DurabilityLevelTimeout: durabilityTimeout,
			ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline()}, stored)
	}
	return d.agent().Set(gocbcore.SetOptions{Key: w.Key, Value: w.Body, Flags: w.Flags, Expiry: w.Expiry,
		DurabilityLevel: level, DurabilityLevelTimeout: durabilityTimeout,
		ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline()}, stored)
}
