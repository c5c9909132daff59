package main

import (
	"context"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/schema"
)

// accessorWidth is as many invocations as a worker runs at once.
const accessorWidth = 512

// hotKeys is how many documents the cached reads share.
const hotKeys = 100

// bareCollection is where an accessor's baseline works, through gocbcore alone.
type bareCollection struct {
	*gocbcore.Agent
	id uint32
}

type bareAccessor func(c bareCollection, n int, body []byte) error

var accessorCases = []callCase{
	accessor("get", present, `couchbase.get(dst, meta).doc.id === doc.id`, bareGet),
	accessor("get-cached", present, `couchbase.get(dst, {id: "order::" + String(doc.id % 100).padStart(8, "0")}, {cache: true}).doc.id === doc.id % 100`,
		func(c bareCollection, n int, body []byte) error { return bareGet(c, n%hotKeys, body) }),
	accessor("insert", absent, `couchbase.insert(dst, meta, doc).success`, func(c bareCollection, n int, body []byte) error {
		return await(c.Add, gocbcore.AddOptions{Key: key(n), Value: body, CollectionID: c.id})
	}),
	accessor("upsert", absent, `couchbase.upsert(dst, meta, doc).success`, func(c bareCollection, n int, body []byte) error {
		return await(c.Set, gocbcore.SetOptions{Key: key(n), Value: body, CollectionID: c.id})
	}),
	accessor("replace", present, `couchbase.replace(dst, {id: meta.id}, doc).success`, func(c bareCollection, n int, body []byte) error {
		return await(c.Replace, gocbcore.ReplaceOptions{Key: key(n), Value: body, CollectionID: c.id})
	}),
	accessor("delete", present, `couchbase.delete(dst, {id: meta.id}).success`, func(c bareCollection, n int, _ []byte) error {
		return await(c.Delete, gocbcore.DeleteOptions{Key: key(n), CollectionID: c.id})
	}),
	accessor("touch", present, `couchbase.touch(dst, {id: meta.id, expiry_date: new Date(Date.now() + 3600000)}).success`,
		func(c bareCollection, n int, _ []byte) error {
			return await(c.Touch, gocbcore.TouchOptions{Key: key(n), Expiry: 3600, CollectionID: c.id})
		}),
	accessor("increment", present, `couchbase.increment(dst, meta).doc.count === 1`, bareEdit(memd.SubDocOpCounter, "count", "1")),
	accessor("decrement", present, `couchbase.decrement(dst, meta).doc.count === -1`, bareEdit(memd.SubDocOpCounter, "count", "-1")),
	accessor("mutate-in", present, `couchbase.mutateIn(dst, {id: meta.id}, [couchbase.MutateInSpec.upsert("customer.tier", "gold")]).success`,
		bareEdit(memd.SubDocOpDictSet, "customer.tier", `"gold"`)),
	accessor("lookup-in", present, `couchbase.lookupIn(dst, meta, [couchbase.LookupInSpec.get("customer.id")]).doc[0].value === doc.customer.id`,
		func(c bareCollection, n int, _ []byte) error {
			return await(c.LookupIn, gocbcore.LookupInOptions{Key: key(n), CollectionID: c.id,
				Ops: []gocbcore.SubDocOp{{Op: memd.SubDocOpGet, Path: "customer.id"}}})
		}),
}

// Whether the documents exist before an accessor is called on them.
const present, absent = true, false

func accessor(name string, filled bool, test string, bare bareAccessor) callCase {
	prepare := func(ctx context.Context, r *rig, _ *schema.Function, l load) (bareCall, error) {
		copies := schema.NewKeyspace(source.Bucket, source.Scope, "copies")
		err := r.Store.CreateKeyspace(ctx, copies)
		for _, keyspace := range []schema.Keyspace{destination, copies} {
			if filled && err == nil {
				err = r.load(ctx, keyspace, l.count, l.size)
			}
		}
		if err != nil {
			return nil, err
		}
		var c bareCollection
		if c.Agent, err = r.bareAgent(); err == nil {
			c.id, err = collectionID(c.Agent, copies)
		}
		return func(n int, body []byte) error { return bare(c, n, body) }, err
	}
	return callCase{name: name, code: `if (!(` + test + `)) throw "wrong result";`, prepare: prepare, width: accessorWidth}
}

func bareGet(c bareCollection, n int, _ []byte) error {
	return await(c.Get, gocbcore.GetOptions{Key: key(n), CollectionID: c.id})
}

func bareEdit(op memd.SubDocOpType, path, value string) bareAccessor {
	ops := []gocbcore.SubDocOp{{Op: op, Path: path, Value: []byte(value)}}
	return func(c bareCollection, n int, _ []byte) error {
		return await(c.MutateIn, gocbcore.MutateInOptions{Key: key(n), CollectionID: c.id, Ops: ops})
	}
}

func await[Options, Reply any, Done ~func(Reply, error)](start func(Options, Done) (gocbcore.PendingOp, error), options Options) error {
	_, err := call(func(done func(Reply, error)) (gocbcore.PendingOp, error) { return start(options, done) })
	return err
}
