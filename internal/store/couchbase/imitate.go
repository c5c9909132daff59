package couchbase

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"strconv"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/subdoc"
	"millrace/internal/sandbox/wire"
	"millrace/internal/store"
	"millrace/schema"
)

// ImitateWrite returns the version, with the given CAS and seqno, that a server would
// make of a write. before is nil if there is no document or tombstone.
func ImitateWrite(before *schema.Change, w *store.Write, cas, seq uint64) (*schema.Change, error) {
	if err := (&documents{maxKey: store.SafeKeySize}).check(w); err != nil {
		return nil, err
	}
	live := before != nil && before.Op == schema.Mutation
	creates := w.Op == store.Insert || w.CAS == 0 && (w.Op == store.Upsert || w.Op.Counts())
	switch {
	case !live && !creates:
		return nil, store.ErrNotFound
	case live && (w.Op == store.Insert || w.MustCreate || w.CAS != 0 && w.CAS != before.CAS):
		return nil, store.ErrConflict
	}
	after := &schema.Change{Key: bytes.Clone(w.Key), Body: []byte("{}"), CAS: cas, Seq: seq, Flags: w.Flags, Expiry: w.Expiry}
	xattrs := []byte("{}")
	if live {
		after.Body, after.Flags, xattrs = before.Body, before.Flags, subdoc.XattrsToObject(before.Xattrs)
	}
	if live && w.KeepExpiry {
		after.Expiry = before.Expiry
	}
	for _, op := range appendOps(nil, w) {
		target := &after.Body
		if op.Flags&memd.SubdocFlagXattrPath != 0 {
			target = &xattrs
		}
		if op.Flags&memd.SubdocFlagExpandMacros != 0 {
			op.Value = expandMacro(op.Value, after)
		}
		switch op.Op {
		case memd.SubDocOpSetDoc:
			after.Body = bytes.Clone(op.Value)
		case memd.SubDocOpDeleteDoc:
			after.Op, after.Body = schema.Deletion, nil
		default:
			path, err := subdoc.ParsePath([]byte(op.Path))
			var count []byte
			if err == nil && !subdoc.IsJSON(*target) {
				err = wire.NotJSON
			} else if err == nil {
				edit := subdoc.Edit{Op: op.Op, Path: path, Value: op.Value, MakeParents: op.Flags&memd.SubdocFlagMkDirP != 0}
				*target, count, err = edit.Apply(*target)
			}
			if err != nil {
				return nil, imitateRefusal(err)
			}
			if count != nil && w.Count != nil {
				*w.Count, _ = strconv.ParseInt(string(count), 10, 64) // Apply has just made this number.
			}
		}
	}
	after.Xattrs, after.JSON = subdoc.XattrsFromObject(xattrs), subdoc.IsJSON(after.Body)
	return after, nil
}

func expandMacro(macro []byte, version *schema.Change) []byte {
	number := version.Seq
	if bytes.Equal(macro, casMacro.Value) {
		number = bits.ReverseBytes64(version.CAS)
	}
	return fmt.Appendf(nil, `"0x%016x"`, number)
}

func imitateRefusal(err error) error {
	switch {
	case errors.Is(err, wire.PathNotFound):
		return store.ErrPathNotFound
	case errors.Is(err, wire.PathExists):
		return store.ErrPathExists
	case errors.Is(err, wire.PathMismatch):
		return store.ErrPathMismatch
	}
	return refuse("INVALID_ARGUMENT", err.Error())
}

// ImitateLookup answers a lookup of a version as a server would, except that it has no virtual xattrs.
func ImitateLookup(version *schema.Change, paths []store.Path) (store.Document, error) {
	if version.Op != schema.Mutation {
		return store.Document{}, store.ErrNotFound
	}
	found := store.Document{JSON: version.JSON, CAS: version.CAS, Expiry: version.Expiry}
	if paths == nil {
		found.Body = version.Body
	}
	for _, path := range paths {
		var value []byte
		if parsed, err := subdoc.ParsePath([]byte(path.Text)); err == nil && path.Xattr {
			value, _ = subdoc.Get(subdoc.XattrsToObject(version.Xattrs), parsed)
		} else if err == nil && version.JSON {
			value, _ = subdoc.Get(version.Body, parsed)
		}
		found.Values = append(found.Values, value)
	}
	return found, nil
}
