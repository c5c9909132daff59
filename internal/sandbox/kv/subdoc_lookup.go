package kv

import (
	"strconv"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/subdoc"
	"millrace/internal/sandbox/wire"
)

// lookupIn answers every operation, whether or not others fail.
func (c *conn) lookupIn(key engine.Key) error {
	specs, err := parseSpecs(make([]spec, 0, maxSpecs), c.request.Value, lookupSpecSize)
	if err != nil {
		return err
	}
	if c.docFlags()&^memd.SubdocDocFlagAccessDeleted != 0 {
		return wire.Invalid
	}
	item, err := c.txn().Get(key)
	if err != nil {
		return err
	}
	if !isVisible(&item, c.docFlags()) {
		return wire.NotFound
	}
	succeeded, failed := wire.OK, wire.PathFailed
	if item.IsTombstone() {
		succeeded, failed = wire.OKDeleted, wire.PathFailedDeleted
	}
	response := wire.Packet{Status: succeeded, CAS: c.visibleCAS(&item)}
	for i := range specs {
		result, err := c.lookUp(&item, &specs[i])
		if err != nil {
			response.Status, result = failed, nil
		}
		response.Value = be.AppendUint32(be.AppendUint16(response.Value, statusOf(err)), uint32(len(result)))
		response.Value = append(response.Value, result...)
	}
	c.reply(response)
	return nil
}

func isVisible(item *engine.Item, flags memd.SubdocDocFlag) bool {
	return item.Kind == engine.Live || item.IsTombstone() && flags&memd.SubdocDocFlagAccessDeleted != 0
}

func (c *conn) lookUp(item *engine.Item, s *spec) (result []byte, err error) {
	doc := item.Body
	switch {
	case s.pathErr != nil:
		return nil, s.pathErr
	case s.Op == memd.SubDocOpGetDoc && len(doc) == 0:
		return nil, wire.PathNotFound
	case s.Op == memd.SubDocOpGetDoc:
		return doc, nil
	case s.onVirtualXattr():
		if doc, err = c.virtualXattr(item, s.Path.FirstKey()); err != nil {
			return nil, err
		}
	case s.onXattr():
		doc = subdoc.XattrsToObject(item.Xattrs)
	case !item.JSON:
		return nil, wire.NotJSON
	}
	if s.Op == memd.SubDocOpGetCount {
		count, err := subdoc.Count(doc, s.Path)
		return strconv.AppendInt(nil, int64(count), 10), err
	}
	if result, err = subdoc.Get(doc, s.Path); s.Op == memd.SubDocOpExists {
		return nil, err
	}
	return result, err
}
