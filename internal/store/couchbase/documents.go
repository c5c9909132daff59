package couchbase

import (
	"context"
	"errors"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/store"
	"millrace/schema"
)

const (
	maxBody = 20 << 20
	// A named collection's id takes up to four of a key's 250 bytes.
	maxKey, maxKeyInNamedCollection = 250, 246
)

type documents struct {
	agent             *gocbcore.Agent
	scope, collection string
	maxKey            int
}

func (c *cluster) Documents(ctx context.Context, keyspace schema.Keyspace) (store.Documents, error) {
	agent, err := c.agent(ctx, keyspace.Bucket)
	if err != nil {
		return nil, err
	}
	d := &documents{agent, keyspace.Scope, keyspace.Collection, maxKeyInNamedCollection}
	if keyspace == schema.NewKeyspace(keyspace.Bucket, "", "") {
		d.maxKey = maxKey
	}
	return d, nil
}

// badKey is checked before sending, since the server may answer one by closing the connection.
func (d *documents) badKey(key []byte) bool { return len(key) == 0 || len(key) > d.maxKey }

func (d *documents) Get(ctx context.Context, key []byte) ([]byte, bool, error) {
	if d.badKey(key) {
		return nil, false, store.ErrBadKey
	}
	reply, err := await(ctx, func(done func(*gocbcore.GetResult, error)) (gocbcore.PendingOp, error) {
		return d.agent.Get(gocbcore.GetOptions{Key: key, ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline()}, done)
	})
	if err != nil {
		return nil, false, err
	}
	return reply.Value, reply.Datatype&uint8(memd.DatatypeFlagJSON) != 0, nil
}

func (d *documents) Write(ctx context.Context, w store.Write) (uint64, error) {
	switch {
	case d.badKey(w.Key):
		return 0, store.ErrBadKey
	case len(w.Body) > maxBody:
		return 0, store.ErrTooLarge
	case w.Mark != nil:
		return d.writeMarked(ctx, &w)
	case w.Op == store.Delete:
		return d.delete(ctx, &w)
	}
	reply, err := await(ctx, func(done func(*gocbcore.StoreResult, error)) (gocbcore.PendingOp, error) {
		switch {
		case w.Op == store.Insert:
			return d.agent.Add(gocbcore.AddOptions{Key: w.Key, Value: w.Body, Flags: w.Flags, Expiry: w.Expiry,
				ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline()}, done)
		case w.CAS != 0:
			return d.agent.Replace(gocbcore.ReplaceOptions{Key: w.Key, Value: w.Body, Flags: w.Flags, Expiry: w.Expiry,
				Cas: gocbcore.Cas(w.CAS), ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline()}, done)
		}
		return d.agent.Set(gocbcore.SetOptions{Key: w.Key, Value: w.Body, Flags: w.Flags, Expiry: w.Expiry,
			ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline()}, done)
	})
	if err != nil {
		return 0, err
	}
	return uint64(reply.Cas), nil
}

func (d *documents) delete(ctx context.Context, w *store.Write) (uint64, error) {
	reply, err := await(ctx, func(done func(*gocbcore.DeleteResult, error)) (gocbcore.PendingOp, error) {
		return d.agent.Delete(gocbcore.DeleteOptions{Key: w.Key, Cas: gocbcore.Cas(w.CAS),
			ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline()}, done)
	})
	if err != nil {
		return 0, err
	}
	return uint64(reply.Cas), nil
}

func markerMacro(field, macro string) gocbcore.SubDocOp {
	return gocbcore.SubDocOp{
		Op: memd.SubDocOpDictSet, Flags: memd.SubdocFlagXattrPath | memd.SubdocFlagExpandMacros,
		Path: schema.MarkerXattr + "." + field, Value: []byte(`"${Mutation.` + macro + `}"`),
	}
}

var casMacro, seqnoMacro, crcMacro = markerMacro("cas", "CAS"), markerMacro("seqno", "seqno"), markerMacro("crc", "value_crc32c")

// writeMarked replaces the whole marker, so that no earlier origin stays behind.
func (d *documents) writeMarked(ctx context.Context, w *store.Write) (uint64, error) {
	mark := gocbcore.SubDocOp{Op: memd.SubDocOpDictSet, Flags: memd.SubdocFlagXattrPath,
		Path: schema.MarkerXattr, Value: w.Mark.AppendJSON(make([]byte, 0, 128))}
	body := gocbcore.SubDocOp{Op: memd.SubDocOpSetDoc, Value: w.Body}
	var flags memd.SubdocDocFlag
	switch {
	case w.Op == store.Delete:
		body = gocbcore.SubDocOp{Op: memd.SubDocOpDeleteDoc}
	case w.Op == store.Insert:
		flags = memd.SubdocDocFlagAddDoc
	case w.CAS == 0:
		flags = memd.SubdocDocFlagMkDoc
	}
	reply, err := await(ctx, func(done func(*gocbcore.MutateInResult, error)) (gocbcore.PendingOp, error) {
		return d.agent.MutateIn(gocbcore.MutateInOptions{
			Key: w.Key, Flags: flags, Cas: gocbcore.Cas(w.CAS), Expiry: w.Expiry,
			Ops:       []gocbcore.SubDocOp{mark, casMacro, seqnoMacro, crcMacro, body},
			ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline(),
		}, done)
	})
	if errors.Is(err, gocbcore.ErrNotStored) {
		// Another writer created the document between the server's read and its write.
		err = store.ErrConflict
	}
	if err != nil {
		return 0, err
	}
	return uint64(reply.Cas), nil
}
