package couchbase

import (
	"context"
	"fmt"
	"slices"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/segmentio/encoding/json"

	"millrace/internal/store"
	"millrace/schema"
)

func getXattr(path string) gocbcore.SubDocOp {
	return gocbcore.SubDocOp{Op: memd.SubDocOpGet, Flags: memd.SubdocFlagXattrPath, Path: path}
}

func (d *documents) lookup(ctx context.Context, key []byte, flags memd.SubdocDocFlag, ops ...gocbcore.SubDocOp) (*gocbcore.LookupInResult, error) {
	if err := d.refresh(ctx); err != nil {
		return nil, err
	}
	return await(ctx, func(done func(*gocbcore.LookupInResult, error)) (gocbcore.PendingOp, error) {
		return d.agent().LookupIn(gocbcore.LookupInOptions{Key: key, Flags: flags, Ops: ops,
			ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline()}, done)
	})
}

func (d *documents) Current(ctx context.Context, key []byte) (*schema.Change, error) {
	if d.badKey(key) {
		return nil, store.ErrBadKey
	}
	for {
		change, names, err := d.version(ctx, key)
		if err != nil {
			return nil, err
		}
		if unchanged, err := d.addXattrs(ctx, change, names); unchanged || err != nil {
			return change, err
		}
	}
}

// version reads a document with its marker, and names its other xattrs.
func (d *documents) version(ctx context.Context, key []byte) (*schema.Change, []string, error) {
	reply, err := d.lookup(ctx, key, memd.SubdocDocFlagAccessDeleted,
		getXattr("$document"), getXattr("$XTOC"), getXattr(schema.MarkerXattr),
		gocbcore.SubDocOp{Op: memd.SubDocOpGetDoc})
	if err != nil {
		return nil, nil, err
	}
	about, contents, marker, body := reply.Ops[0], reply.Ops[1], reply.Ops[2], reply.Ops[3]
	if isDenied(marker.Err) {
		// Without its marker, the function's own write would pass for the application's.
		return nil, nil, d.forbidden(marker.Err, getXattr(schema.MarkerXattr))
	}
	var meta struct {
		CAS      string   `json:"CAS"`
		Seqno    string   `json:"seqno"`
		Revision uint64   `json:"revid,string"`
		Flags    uint32   `json:"flags"`
		Expiry   uint32   `json:"exptime"`
		Datatype []string `json:"datatype"`
	}
	if err := json.Unmarshal(about.Value, &meta); err != nil {
		return nil, nil, fmt.Errorf("read $document of %q: %w", key, err)
	}
	change := &schema.Change{Key: key, Op: schema.Deletion, Revision: meta.Revision,
		CAS: schema.ParseHex(meta.CAS), Seq: schema.ParseHex(meta.Seqno)}
	if !reply.Internal.IsDeleted {
		change.Op, change.Body, change.JSON = schema.Mutation, body.Value, slices.Contains(meta.Datatype, "json")
		change.Flags, change.Expiry = meta.Flags, meta.Expiry
	}
	if marker.Err == nil {
		change.Xattrs = change.Xattrs.Append(schema.MarkerXattr, marker.Value)
	}
	var names []string
	if contents.Err == nil {
		if err := json.Unmarshal(contents.Value, &names); err != nil {
			return nil, nil, fmt.Errorf("read $XTOC of %q: %w", key, err)
		}
	}
	return change, slices.DeleteFunc(names, func(name string) bool { return name == schema.MarkerXattr }), nil
}

// addXattrs asks for one xattr at a time, which is all that servers before 7.6
// allow. It reports whether the document stayed the same throughout.
func (d *documents) addXattrs(ctx context.Context, change *schema.Change, names []string) (bool, error) {
	for _, name := range names {
		reply, err := d.lookup(ctx, change.Key, memd.SubdocDocFlagAccessDeleted, getXattr("$document.CAS"), getXattr(name))
		if err != nil {
			return false, err
		}
		var cas string
		if err := json.Unmarshal(reply.Ops[0].Value, &cas); err != nil || schema.ParseHex(cas) != change.CAS {
			return false, err
		}
		if xattr := reply.Ops[1]; xattr.Err == nil {
			change.Xattrs = change.Xattrs.Append(name, xattr.Value)
		}
	}
	return true, nil
}
