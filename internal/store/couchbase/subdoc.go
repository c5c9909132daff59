package couchbase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/store"
	"millrace/schema"
)

func (d *documents) Lookup(ctx context.Context, key []byte, paths []store.Path) (store.Document, error) {
	ops := append(make([]gocbcore.SubDocOp, 0, 3+len(paths)), getXattr("$document.exptime"), getXattr("$document.datatype"))
	if paths == nil {
		ops = append(ops, gocbcore.SubDocOp{Op: memd.SubDocOpGetDoc})
	}
	for _, path := range paths {
		switch {
		case len(path.Text) > maxPath:
			return store.Document{}, errPathTooBig
		case path.Xattr:
			ops = append(ops, getXattr(path.Text))
		case path.Text == "":
			ops = append(ops, gocbcore.SubDocOp{Op: memd.SubDocOpGetDoc})
		default:
			ops = append(ops, gocbcore.SubDocOp{Op: memd.SubDocOpGet, Path: path.Text})
		}
	}
	if d.badKey(key) {
		return store.Document{}, store.ErrBadKey
	} else if len(ops) > store.MaxPaths {
		return store.Document{}, errTooManyPaths
	}
	reply, err := d.lookup(ctx, key, memd.SubdocDocFlagNone, ops...)
	if err != nil {
		return store.Document{}, err
	}
	expiry, err := strconv.ParseUint(string(reply.Ops[0].Value), 10, 32)
	if err != nil {
		return store.Document{}, fmt.Errorf("read the expiry of %q: %w", key, err)
	}
	found := store.Document{CAS: uint64(reply.Cas), Expiry: uint32(expiry), JSON: bytes.Contains(reply.Ops[1].Value, []byte(`"json"`))}
	if paths == nil {
		body := reply.Ops[2]
		// The server calls an empty body a missing path.
		if found.Body = body.Value; errors.Is(body.Err, gocbcore.ErrPathNotFound) {
			return found, nil
		}
		return found, translate(body.Err)
	}
	found.Values = make([][]byte, len(paths))
	for i, result := range reply.Ops[2:] {
		if result.Err == nil {
			found.Values[i] = result.Value
		}
	}
	return found, nil
}

// needsSubdoc reports whether no plain command can make a write.
func needsSubdoc(w *store.Write) bool {
	return w.Mark != nil || w.Op == store.Mutate || w.Op.Counts() ||
		w.Op == store.Touch && (w.CAS != 0 || w.Durability != store.NotDurable)
}

func markerMacro(field, macro string) gocbcore.SubDocOp {
	return gocbcore.SubDocOp{
		Op: memd.SubDocOpDictSet, Flags: memd.SubdocFlagXattrPath | memd.SubdocFlagExpandMacros,
		Path: schema.MarkerXattr + "." + field, Value: []byte(`"${Mutation.` + macro + `}"`),
	}
}

var (
	casMacro, seqnoMacro, crcMacro = markerMacro("cas", "CAS"), markerMacro("seqno", "seqno"), markerMacro("crc", "value_crc32c")

	// noChange is for a request that must have an operation, and is only there to set the expiry.
	noChange = []gocbcore.SubDocOp{
		{Op: memd.SubDocOpDictSet, Flags: memd.SubdocFlagXattrPath, Path: "millrace_touch", Value: []byte("0")},
		{Op: memd.SubDocOpDelete, Flags: memd.SubdocFlagXattrPath, Path: "millrace_touch"},
	}
	deltas  = map[store.WriteOp][]byte{store.Increment: []byte("1"), store.Decrement: []byte("-1")}
	editOps = [...]memd.SubDocOpType{
		store.InsertPath: memd.SubDocOpDictAdd, store.UpsertPath: memd.SubDocOpDictSet,
		store.ReplacePath: memd.SubDocOpReplace, store.RemovePath: memd.SubDocOpDelete,
		store.ArrayAppend: memd.SubDocOpArrayPushLast, store.ArrayPrepend: memd.SubDocOpArrayPushFirst,
		store.ArrayInsert: memd.SubDocOpArrayInsert, store.ArrayAddUnique: memd.SubDocOpArrayAddUnique,
	}
)

func subdocOp(edit store.Edit) gocbcore.SubDocOp {
	op := gocbcore.SubDocOp{Op: editOps[edit.Op], Path: edit.Path.Text}
	if edit.Op != store.RemovePath {
		op.Value = edit.Value
	}
	if edit.Op == store.ReplacePath && edit.Path == (store.Path{}) {
		op.Op = memd.SubDocOpSetDoc
	}
	if edit.Path.Xattr {
		op.Flags |= memd.SubdocFlagXattrPath
	}
	if edit.Macro {
		op.Flags |= memd.SubdocFlagExpandMacros
	}
	if edit.CreatePath && edit.Op != store.ReplacePath && edit.Op != store.RemovePath && edit.Op != store.ArrayInsert {
		op.Flags |= memd.SubdocFlagMkDirP
	}
	return op
}

// appendOps replaces the whole marker, so that no earlier origin stays behind.
func appendOps(ops []gocbcore.SubDocOp, w *store.Write) []gocbcore.SubDocOp {
	if w.Mark != nil {
		mark := gocbcore.SubDocOp{Op: memd.SubDocOpDictSet, Flags: memd.SubdocFlagXattrPath,
			Path: schema.MarkerXattr, Value: w.Mark.AppendJSON(make([]byte, 0, 128))}
		ops = append(ops, mark, casMacro, seqnoMacro, crcMacro)
	}
	switch w.Op {
	case store.Upsert, store.Insert, store.Replace:
		ops = append(ops, gocbcore.SubDocOp{Op: memd.SubDocOpSetDoc, Value: w.Body})
	case store.Delete:
		ops = append(ops, gocbcore.SubDocOp{Op: memd.SubDocOpDeleteDoc})
	case store.Increment, store.Decrement:
		ops = append(ops, gocbcore.SubDocOp{Op: memd.SubDocOpCounter, Path: store.CounterField, Value: deltas[w.Op]})
	case store.Touch, store.Mutate:
		for _, edit := range w.Edits {
			ops = append(ops, subdocOp(edit))
		}
	}
	if len(ops) == 0 {
		return noChange
	}
	return ops
}

func (d *documents) startSubdoc(w *store.Write, done func(uint64, error)) (gocbcore.PendingOp, error) {
	ops := appendOps(make([]gocbcore.SubDocOp, 0, 5), w)
	if len(ops) > store.MaxPaths {
		return nil, errTooManyPaths
	}
	var flags memd.SubdocDocFlag
	if w.Op == store.Insert || w.MustCreate {
		flags = memd.SubdocDocFlagAddDoc
	} else if w.CAS == 0 && (w.Op == store.Upsert || w.Op.Counts()) {
		flags = memd.SubdocDocFlagMkDoc
	}
	count := w.Count
	return d.agent().MutateIn(gocbcore.MutateInOptions{
		Key: w.Key, Ops: ops, Flags: flags, Cas: gocbcore.Cas(w.CAS), Expiry: w.Expiry, PreserveExpiry: w.KeepExpiry,
		DurabilityLevel: durabilityLevels[w.Durability], DurabilityLevelTimeout: durabilityTimeout,
		ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline(),
	}, func(reply *gocbcore.MutateInResult, err error) {
		if err != nil {
			done(0, d.forbidden(err, ops...))
			return
		}
		if count != nil {
			// The server has just made this number.
			*count, _ = strconv.ParseInt(string(reply.Ops[len(reply.Ops)-1].Value), 10, 64)
		}
		done(uint64(reply.Cas), nil)
	})
}
