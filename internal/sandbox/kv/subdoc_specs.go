package kv

import (
	"slices"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/subdoc"
	"millrace/internal/sandbox/wire"
)

const (
	maxSpecs         = 16
	maxXattrNameSize = 15

	lookupSpecSize   = 4 // operation, flags, path length
	mutationSpecSize = 8 // and value length
)

var (
	needPath = []memd.SubDocOpType{memd.SubDocOpDictAdd, memd.SubDocOpDictSet, memd.SubDocOpReplace, memd.SubDocOpDelete,
		memd.SubDocOpArrayInsert, memd.SubDocOpCounter}
	needValue = []memd.SubDocOpType{memd.SubDocOpDictAdd, memd.SubDocOpDictSet, memd.SubDocOpReplace, memd.SubDocOpSetDoc,
		memd.SubDocOpArrayInsert, memd.SubDocOpCounter, memd.SubDocOpArrayPushLast, memd.SubDocOpArrayPushFirst, memd.SubDocOpArrayAddUnique}
)

// spec is one operation of a sub-document request.
type spec struct {
	subdoc.Edit
	flags memd.SubdocFlag
	// pathErr fails this operation alone, when its turn comes.
	pathErr error
}

func (s *spec) onXattr() bool { return s.flags&memd.SubdocFlagXattrPath != 0 }

func (s *spec) onVirtualXattr() bool {
	name := s.Path.FirstKey()
	return s.onXattr() && len(name) > 0 && name[0] == '$'
}

// parseSpecs appends the operations in value, whose fixed parts have the given size.
func parseSpecs(specs []spec, value []byte, fixedSize int) ([]spec, error) {
	for len(value) > 0 {
		if len(value) < fixedSize {
			return nil, wire.Invalid
		}
		pathEnd := fixedSize + int(be.Uint16(value[2:]))
		end := int64(pathEnd)
		if fixedSize == mutationSpecSize {
			end += int64(be.Uint32(value[4:]))
		}
		if end > int64(len(value)) {
			return nil, wire.Invalid
		}
		if len(specs) == maxSpecs {
			return nil, wire.BadCombination
		}
		s := spec{flags: memd.SubdocFlag(value[1])}
		s.Op, s.Value = memd.SubDocOpType(value[0]), value[pathEnd:end:end]
		s.Path, s.pathErr = subdoc.ParsePath(value[fixedSize:pathEnd])
		if err := s.check(fixedSize == lookupSpecSize); err != nil {
			return nil, err
		}
		if s.onXattr() && len(specs) > 0 && !specs[len(specs)-1].onXattr() {
			return nil, wire.BadXattrOrder
		}
		specs, value = append(specs, s), value[end:]
	}
	if len(specs) == 0 {
		return nil, wire.BadCombination
	}
	return specs, nil
}

func (s *spec) check(inLookup bool) error {
	var isLookup, wholeDocument bool
	switch s.Op {
	case memd.SubDocOpGetDoc:
		isLookup, wholeDocument = true, true
	case memd.SubDocOpSetDoc, memd.SubDocOpDeleteDoc:
		wholeDocument = true
	case memd.SubDocOpGet, memd.SubDocOpExists, memd.SubDocOpGetCount:
		isLookup = true
	}
	name := s.Path.FirstKey()
	switch {
	case isLookup != inLookup:
		return wire.BadCombination
	case s.flags&^(memd.SubdocFlagMkDirP|memd.SubdocFlagXattrPath|memd.SubdocFlagExpandMacros) != 0,
		wholeDocument && (len(s.Path) > 0 || s.pathErr != nil || s.onXattr()),
		s.Op == memd.SubDocOpReplaceBodyWithXattr && !s.onXattr():
		return wire.Invalid
	case len(s.Value) == 0 && slices.Contains(needValue, s.Op),
		len(s.Path) == 0 && s.pathErr == nil && !s.onXattr() && slices.Contains(needPath, s.Op):
		return wire.Invalid
	case s.flags&memd.SubdocFlagExpandMacros != 0 && !s.onXattr():
		return wire.BadXattrFlags
	case s.onXattr() && s.pathErr == nil && (len(name) == 0 || len(name) > maxXattrNameSize):
		return wire.BadXattrName
	case s.onVirtualXattr() && !inLookup:
		return wire.ReadOnlyXattr
	}
	return nil
}

// docFlags returns the last byte of extras that have an odd length.
func (c *conn) docFlags() memd.SubdocDocFlag {
	if extras := c.request.Extras; len(extras)%2 == 1 {
		return memd.SubdocDocFlag(extras[len(extras)-1])
	}
	return 0
}

// statusOf returns the status of a path operation, whose errors are all statuses.
func statusOf(err error) uint16 {
	status, _ := err.(wire.Status)
	return uint16(status)
}
