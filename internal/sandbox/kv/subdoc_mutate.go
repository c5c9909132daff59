package kv

import (
	"bytes"
	"slices"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/subdoc"
	"millrace/internal/sandbox/wire"
)

const (
	flagsThatCreate = memd.SubdocDocFlagMkDoc | memd.SubdocDocFlagAddDoc
	mutationFlags   = flagsThatCreate | memd.SubdocDocFlagAccessDeleted |
		memd.SubdocDocFlagCreateAsDeleted | memd.SubdocDocFlagReviveDocument
)

// mutation is a document part of the way through a request's operations.
type mutation struct {
	conn *conn
	old  *engine.Item
	next engine.Item
	// xattrs is next's xattrs as a JSON object, once an operation has needed them.
	xattrs         []byte
	crcPlaceholder []byte
	deleted        bool
}

// mutateIn applies every operation or none.
func (c *conn) mutateIn(key engine.Key) error {
	specs, err := parseSpecs(make([]spec, 0, maxSpecs), c.request.Value, mutationSpecSize)
	if err != nil {
		return err
	}
	if c.server.Outages.NoSystemXattrs.Load() && slices.ContainsFunc(specs, func(s spec) bool {
		return s.onXattr() && bytes.HasPrefix(s.Path.FirstKey(), []byte("_"))
	}) {
		return wire.NoAccess
	}
	old, err := c.txn().Get(key)
	if err != nil {
		return err
	}
	m := mutation{conn: c, old: &old}
	if err := m.begin(specs); err != nil {
		return err
	}
	var response wire.Packet
	for i := range specs {
		if m.deleted {
			return wire.BadCombination
		}
		result, err := m.apply(specs[i])
		if err == wire.UnknownMacro {
			return err
		}
		if err != nil {
			c.reply(wire.Packet{Status: wire.PathFailed, Value: be.AppendUint16([]byte{byte(i)}, statusOf(err))})
			return nil
		}
		if result != nil {
			response.Value = be.AppendUint32(be.AppendUint16(append(response.Value, byte(i)), uint16(wire.OK)), uint32(len(result)))
			response.Value = append(response.Value, result...)
		}
	}
	if m.next.IsTombstone() {
		if len(m.next.Body) > 0 {
			return wire.TombstoneWithBody
		}
		// An edited expiry streams as a deletion, which can carry the xattrs.
		response.Status, m.next.Kind = wire.OKDeleted, engine.Deleted
	}
	m.finish()
	return c.put(&old, &m.next, response)
}

// begin checks the request against the stored document, and sets up the one to edit.
func (m *mutation) begin(specs []spec) error {
	c, old, flags := m.conn, m.old, m.conn.docFlags()
	has := func(flag memd.SubdocDocFlag) bool { return flags&flag != 0 }
	exists := isVisible(old, flags)
	switch {
	case flags&^mutationFlags != 0, flags&flagsThatCreate == flagsThatCreate,
		has(memd.SubdocDocFlagAddDoc) && c.request.CAS != 0,
		has(memd.SubdocDocFlagCreateAsDeleted) && !has(flagsThatCreate) && c.request.CAS == 0,
		has(memd.SubdocDocFlagReviveDocument) && !has(memd.SubdocDocFlagAccessDeleted):
		return wire.Invalid
	case exists && has(memd.SubdocDocFlagAddDoc):
		return wire.Exists
	case !exists && !has(flagsThatCreate):
		return wire.NotFound
	case has(memd.SubdocDocFlagReviveDocument) && !old.IsTombstone():
		return wire.NotDeleted
	}
	if err := c.checkCAS(old, exists); err != nil {
		return err
	}
	switch {
	case exists:
		m.next = *old
	case has(memd.SubdocDocFlagCreateAsDeleted):
		m.next.Kind = engine.Deleted
	default:
		m.next = engine.Item{Kind: engine.Live, JSON: true, Body: emptyBodyFor(specs)}
	}
	if has(memd.SubdocDocFlagReviveDocument) {
		m.next.Kind = engine.Live
	}
	var expiry uint32
	if len(c.request.Extras) >= 4 {
		expiry = be.Uint32(c.request.Extras)
	}
	m.next.CAS, m.next.Expiry = c.txn().NewCAS(), c.newExpiry(old, expiry)
	return nil
}

var emptyObject, emptyArray = []byte("{}"), []byte("[]")

// emptyBodyFor returns an array if the first operation on the body treats it as one.
func emptyBodyFor(specs []spec) []byte {
	for i := range specs {
		if s := &specs[i]; !s.onXattr() {
			if s.Path.FirstKey() == nil {
				return emptyArray
			}
			break
		}
	}
	return emptyObject
}

func (m *mutation) apply(s spec) (result []byte, err error) {
	s.MakeParents = s.flags&memd.SubdocFlagMkDirP != 0 || m.conn.docFlags()&flagsThatCreate != 0
	switch {
	case s.pathErr != nil && (s.onXattr() || m.next.JSON):
		err = s.pathErr
	case s.onXattr():
		return m.applyToXattrs(s)
	case s.Op == memd.SubDocOpSetDoc:
		m.next.Body, m.next.JSON = s.Value, subdoc.IsJSON(s.Value)
	case s.Op == memd.SubDocOpDeleteDoc:
		m.next.Body, m.deleted = nil, true
	case !m.next.JSON:
		err = wire.NotJSON
	default:
		m.next.Body, result, err = s.Apply(m.next.Body)
	}
	return result, err
}

func (m *mutation) applyToXattrs(s spec) (result []byte, err error) {
	if m.xattrs == nil {
		m.xattrs = subdoc.XattrsToObject(m.next.Xattrs)
	}
	if s.Op == memd.SubDocOpReplaceBodyWithXattr {
		m.next.JSON = true
		m.next.Body, err = subdoc.Get(m.xattrs, s.Path)
		return nil, err
	}
	if s.flags&memd.SubdocFlagExpandMacros != 0 {
		if s.Value, err = m.expandMacro(s.Value); err != nil {
			return nil, err
		}
	}
	m.xattrs, result, err = s.Apply(m.xattrs)
	return result, err
}

func (m *mutation) finish() {
	if m.crcPlaceholder != nil {
		m.xattrs = bytes.ReplaceAll(m.xattrs, m.crcPlaceholder, quotedCRC(m.next.Body))
	}
	if m.xattrs != nil {
		m.next.Xattrs = subdoc.XattrsFromObject(m.xattrs)
	}
	if m.deleted {
		cas := m.next.CAS
		m.next = m.next.Tombstone(engine.Deleted)
		m.next.CAS = cas
	}
}
