package wire

import (
	"encoding/json"
	"strconv"
	"strings"
)

// Status is a response's outcome. As an error it is what the client is told.
type Status uint16

// The statuses that the sandbox sends.
const (
	OK                  Status = 0x00
	NotFound            Status = 0x01
	Exists              Status = 0x02
	TooBig              Status = 0x03
	Invalid             Status = 0x04
	NotStored           Status = 0x05
	NotANumber          Status = 0x06
	NotMyVBucket        Status = 0x07
	NoBucket            Status = 0x08
	Locked              Status = 0x09
	NotLocked           Status = 0x0e
	AuthFailed          Status = 0x20
	AuthContinue        Status = 0x21
	OutOfRange          Status = 0x22
	Rollback            Status = 0x23
	NoAccess            Status = 0x24
	UnknownFrame        Status = 0x80
	UnknownCommand      Status = 0x81
	OutOfMemory         Status = 0x82
	NotSupported        Status = 0x83
	Internal            Status = 0x84
	TemporaryFailure    Status = 0x86
	BadXattrName        Status = 0x87
	UnknownCollection   Status = 0x88
	ManifestAhead       Status = 0x8b
	UnknownScope        Status = 0x8c
	BadStreamID         Status = 0x8d
	BadDurability       Status = 0xa0
	NoMajority          Status = 0xa1
	PathNotFound        Status = 0xc0
	PathMismatch        Status = 0xc1
	PathInvalid         Status = 0xc2
	PathTooBig          Status = 0xc3
	DocTooDeep          Status = 0xc4
	CannotInsert        Status = 0xc5
	NotJSON             Status = 0xc6
	NumberTooBig        Status = 0xc7
	BadDelta            Status = 0xc8
	PathExists          Status = 0xc9
	ValueTooDeep        Status = 0xca
	BadCombination      Status = 0xcb
	PathFailed          Status = 0xcc
	OKDeleted           Status = 0xcd
	BadXattrFlags       Status = 0xce
	UnknownMacro        Status = 0xd0
	UnknownVirtualXattr Status = 0xd1
	ReadOnlyXattr       Status = 0xd2
	PathFailedDeleted   Status = 0xd3
	BadXattrOrder       Status = 0xd4
	NotDeleted          Status = 0xd6
	TombstoneWithBody   Status = 0xd7
)

// Clients act on the attributes: "retry-now" and "retry-later" make them resend.
var statuses = map[Status]struct{ name, text, attributes string }{
	OK:                  {"SUCCESS", "success", "success"},
	NotFound:            {"KEY_ENOENT", "no such document or stream", "item-only"},
	Exists:              {"KEY_EEXISTS", "it exists already, or has another CAS", "item-only"},
	TooBig:              {"E2BIG", "the value is too large", "item-only invalid-input"},
	Invalid:             {"EINVAL", "the request is malformed", "internal invalid-input"},
	NotStored:           {"NOT_STORED", "there is no document to extend", "item-only"},
	NotANumber:          {"DELTA_BADVAL", "the document is not a counter", "item-only invalid-input"},
	NotMyVBucket:        {"NOT_MY_VBUCKET", "the node does not have this vBucket", "fetch-config invalid-input"},
	NoBucket:            {"NO_BUCKET", "no bucket is selected", "conn-state-invalidated"},
	Locked:              {"LOCKED", "the document is locked", "item-locked item-only retry-now"},
	NotLocked:           {"NOT_LOCKED", "the document is not locked", "item-only"},
	AuthFailed:          {"AUTH_ERROR", "wrong user or password", "auth"},
	AuthContinue:        {"AUTH_CONTINUE", "authentication needs another step", "auth special-handling"},
	OutOfRange:          {"ERANGE", "the seqnos are out of order", "invalid-input"},
	Rollback:            {"ROLLBACK", "the stream must start earlier", "dcp special-handling"},
	NoAccess:            {"EACCESS", "not signed in, or no such bucket", "auth"},
	UnknownFrame:        {"UNKNOWN_FRAME_INFO", "the sandbox does not serve this frame", "support"},
	UnknownCommand:      {"UNKNOWN_COMMAND", "the sandbox does not serve this command", "support"},
	OutOfMemory:         {"ENOMEM", "the bucket has no memory to spare", "temp retry-later"},
	NotSupported:        {"NOT_SUPPORTED", "the sandbox does not serve this option", "support"},
	Internal:            {"EINTERNAL", "the sandbox failed; see its log", "internal"},
	TemporaryFailure:    {"ETMPFAIL", "the request cannot be served just now", "temp retry-now"},
	BadXattrName:        {"XATTR_EINVAL", "the xattr's name is not allowed", "invalid-input"},
	UnknownCollection:   {"UNKNOWN_COLLECTION", "no such collection", "invalid-input"},
	ManifestAhead:       {"COLLECTIONS_MANIFEST_IS_AHEAD", "the client's manifest is newer than the bucket's", "retry-later"},
	UnknownScope:        {"UNKNOWN_SCOPE", "no such scope", "invalid-input"},
	BadStreamID:         {"DCP_STREAMID_INVALID", "the stream id is missing, unexpected or in use", "dcp invalid-input"},
	BadDurability:       {"DURABILITY_INVALID_LEVEL", "no such durability level", "invalid-input"},
	NoMajority:          {"DURABILITY_IMPOSSIBLE", "too few nodes for a majority", "item-only"},
	PathNotFound:        {"SUBDOC_PATH_ENOENT", "the path does not exist", "subdoc item-only"},
	PathMismatch:        {"SUBDOC_PATH_MISMATCH", "the path meets a value of another type", "subdoc item-only"},
	PathInvalid:         {"SUBDOC_PATH_EINVAL", "the path is malformed", "subdoc invalid-input"},
	PathTooBig:          {"SUBDOC_PATH_E2BIG", "the path is too long", "subdoc invalid-input"},
	DocTooDeep:          {"SUBDOC_DOC_E2DEEP", "the document nests too deeply", "subdoc item-only"},
	CannotInsert:        {"SUBDOC_VALUE_CANTINSERT", "the value does not fit there", "subdoc invalid-input"},
	NotJSON:             {"SUBDOC_DOC_NOTJSON", "the document is not JSON", "subdoc item-only"},
	NumberTooBig:        {"SUBDOC_NUM_ERANGE", "the number does not fit in 64 bits", "subdoc item-only"},
	BadDelta:            {"SUBDOC_DELTA_EINVAL", "the delta is zero or not an integer", "subdoc invalid-input"},
	PathExists:          {"SUBDOC_PATH_EEXISTS", "the path exists already", "subdoc item-only"},
	ValueTooDeep:        {"SUBDOC_VALUE_ETOODEEP", "the value would nest too deeply", "subdoc invalid-input"},
	BadCombination:      {"SUBDOC_INVALID_COMBO", "these operations cannot share a request", "subdoc invalid-input"},
	PathFailed:          {"SUBDOC_MULTI_PATH_FAILURE", "an operation failed", "subdoc special-handling"},
	OKDeleted:           {"SUBDOC_SUCCESS_DELETED", "success, on a tombstone", "subdoc success item-deleted"},
	BadXattrFlags:       {"SUBDOC_XATTR_INVALID_FLAG_COMBO", "macros need an xattr path", "subdoc invalid-input"},
	UnknownMacro:        {"SUBDOC_XATTR_UNKNOWN_MACRO", "no such macro", "subdoc invalid-input"},
	UnknownVirtualXattr: {"SUBDOC_XATTR_UNKNOWN_VATTR", "no such virtual xattr", "subdoc invalid-input"},
	ReadOnlyXattr:       {"SUBDOC_XATTR_CANT_MODIFY_VATTR", "virtual xattrs cannot be written", "subdoc invalid-input"},
	PathFailedDeleted:   {"SUBDOC_MULTI_PATH_FAILURE_DELETED", "an operation failed, on a tombstone", "subdoc item-deleted special-handling"},
	BadXattrOrder:       {"SUBDOC_INVALID_XATTR_ORDER", "xattr operations must come first", "subdoc invalid-input"},
	NotDeleted:          {"SUBDOC_CAN_ONLY_REVIVE_DELETED_DOCUMENTS", "only a tombstone can be revived", "subdoc item-only"},
	TombstoneWithBody:   {"SUBDOC_DELETED_DOCUMENT_CANT_HAVE_VALUE", "a tombstone cannot have a body", "subdoc invalid-input"},
}

func (s Status) Error() string { return statuses[s].text }

// ErrorMap describes every status in the format of the given version.
func ErrorMap(version uint16) ([]byte, error) {
	entries := make(map[string]any, len(statuses))
	for status, about := range statuses {
		entries[strconv.FormatUint(uint64(status), 16)] = map[string]any{
			"name": about.name, "desc": about.text, "attrs": strings.Fields(about.attributes),
		}
	}
	return json.Marshal(map[string]any{"version": min(version, 2), "revision": 1, "errors": entries})
}
