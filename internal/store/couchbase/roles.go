package couchbase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/store"
	"millrace/schema"
)

// errNoDataRole is for any request but those that forbidden explains.
var errNoDataRole = fmt.Errorf("%w: %w (%w): reading takes data_reader, writing data_writer, and listening data_dcp_reader",
	store.ErrUnavailable, store.ErrRoleMissing, gocbcore.ErrAuthenticationFailure)

// isDenied tells a missing privilege from a wrong password, which gocbcore gives the same error.
// The server denies either the request or one of its paths.
func isDenied(err error) bool {
	answer, ok := errors.AsType[*gocbcore.KeyValueError](err)
	return ok && errors.Is(err, gocbcore.ErrAuthenticationFailure) && (answer.StatusCode == memd.StatusAccessError ||
		answer.StatusCode == memd.StatusSubDocBadMulti || answer.StatusCode == memd.StatusSubDocMultiPathFailureDeleted)
}

// forbidden names the role, if err denies a request that reaches a system xattr.
func (d *documents) forbidden(err error, ops ...gocbcore.SubDocOp) error {
	if !isDenied(err) || !slices.ContainsFunc(ops, func(op gocbcore.SubDocOp) bool {
		return op.Flags&memd.SubdocFlagXattrPath != 0 && strings.HasPrefix(op.Path, "_")
	}) {
		return err
	}
	b := d.bucket.Load()
	return fmt.Errorf("%w: %w", store.ErrUnavailable, &store.RoleError{User: b.cluster.User, Role: "bucket_full_access[" + b.name + "]",
		Need: "to write system xattrs, by which a function knows its own changes to its source; data_writer is not enough"})
}

// CheckMarking implements store.Marking. Its second operation can only fail, so nothing is stored.
func (d *documents) CheckMarking(ctx context.Context) error {
	add := gocbcore.SubDocOp{Op: memd.SubDocOpDictAdd, Flags: memd.SubdocFlagXattrPath, Path: schema.MarkerXattr, Value: []byte("{}")}
	ops := []gocbcore.SubDocOp{add, add}
	_, err := await(ctx, func(done func(*gocbcore.MutateInResult, error)) (gocbcore.PendingOp, error) {
		return d.agent().MutateIn(gocbcore.MutateInOptions{
			Key: []byte("millrace::check::" + schema.NewID()), Ops: ops, Flags: memd.SubdocDocFlagAddDoc,
			ScopeName: d.scope, CollectionName: d.collection, Deadline: deadline(),
		}, func(reply *gocbcore.MutateInResult, err error) { done(reply, d.forbidden(err, ops...)) })
	})
	if errors.Is(err, store.ErrPathExists) {
		return nil
	}
	return err
}
