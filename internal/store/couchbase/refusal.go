package couchbase

import (
	"errors"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/store"
)

func refuse(name, reason string) *store.Refusal {
	return &store.Refusal{Name: "LCB_ERR_" + name, Reason: reason}
}

var (
	errPathTooBig   = refuse("SUBDOC_PATH_TOO_BIG", "the path is longer than 1024 bytes or has too many parts")
	errTooManyPaths = refuse("INVALID_ARGUMENT",
		"too many specs: the limit is 14 for a lookup, 12 for a write to the function's source, and 16 for another write")
	errNoSuchDurability = refuse("DURABILITY_LEVEL_NOT_AVAILABLE",
		"the bucket does not offer this level of durability: change the function's durability setting")
)

var refusals = []struct {
	cause   error
	refusal *store.Refusal
}{
	{gocbcore.ErrPathNotFound, store.ErrPathNotFound},
	{gocbcore.ErrPathExists, store.ErrPathExists},
	{gocbcore.ErrPathMismatch, store.ErrPathMismatch},
	{gocbcore.ErrPathInvalid, refuse("SUBDOC_PATH_INVALID", "the path is malformed, or of the wrong kind for its operation")},
	{gocbcore.ErrPathTooBig, errPathTooBig},
	{gocbcore.ErrPathTooDeep, refuse("SUBDOC_PATH_TOO_DEEP", "the document is nested too deeply for paths")},
	{gocbcore.ErrValueTooDeep, refuse("SUBDOC_VALUE_TOO_DEEP", "the value would nest the document too deeply")},
	{gocbcore.ErrValueInvalid, refuse("SUBDOC_VALUE_INVALID", "the value is not JSON, or cannot be stored at the path")},
	{gocbcore.ErrValueNotJSON, refuse("SUBDOC_DOCUMENT_NOT_JSON", "the document is not JSON")},
	{gocbcore.ErrNumberTooBig, refuse("SUBDOC_NUMBER_TOO_BIG", "the counter does not fit in 64 bits")},
	{gocbcore.ErrDeltaInvalid, refuse("SUBDOC_DELTA_INVALID", "the counter would not fit in 64 bits")},
	{gocbcore.ErrXattrUnknownVirtualAttribute, refuse("SUBDOC_XATTR_UNKNOWN_VIRTUAL_ATTRIBUTE", "there is no such virtual xattr")},
	{gocbcore.ErrXattrCannotModifyVirtualAttribute, refuse("SUBDOC_XATTR_CANNOT_MODIFY_VIRTUAL_ATTRIBUTE", "a virtual xattr cannot be changed")},
	{gocbcore.ErrMemdSubDocXattrInvalidKeyCombo, refuse("SUBDOC_XATTR_INVALID_KEY_COMBO",
		"before Couchbase 7.6 a request reaches one xattr, and a write to the function's source needs that for its marker")},
	{gocbcore.ErrDurabilityLevelNotAvailable, errNoSuchDurability},
	{gocbcore.ErrDurabilityImpossible, refuse("DURABILITY_IMPOSSIBLE",
		"the bucket has too few nodes for a majority of its replicas: add nodes, or change the function's durability setting")},
}

// statusBadXattrName has no name in gocbcore.
const statusBadXattrName memd.StatusCode = 0x87

// refusalOf returns nil unless err is the request's own fault.
func refusalOf(err error) *store.Refusal {
	if refusal, ok := errors.AsType[*store.Refusal](err); ok {
		return refusal
	}
	for _, known := range refusals {
		if errors.Is(err, known.cause) {
			return known.refusal
		}
	}
	invalid := errors.Is(err, gocbcore.ErrInvalidArgument) || errors.Is(err, gocbcore.ErrMemdInvalidArgs)
	if answer, ok := errors.AsType[*gocbcore.KeyValueError](err); ok {
		status := answer.StatusCode
		if status == statusBadXattrName {
			return refuse("INVALID_ARGUMENT", "the xattr's name is empty, too long or malformed")
		}
		// The statuses of sub-document commands are numbered 0xc0 to 0xdf.
		err, invalid = answer.InnerError, invalid || status&^0x1f == memd.StatusSubDocPathNotFound
	}
	if invalid {
		return refuse("INVALID_ARGUMENT", err.Error())
	}
	return nil
}
