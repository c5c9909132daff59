package kv

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/bits"
	"time"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/subdoc"
	"millrace/internal/sandbox/wire"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func quotedCRC(body []byte) []byte {
	return fmt.Appendf(nil, `"0x%08x"`, crc32.Checksum(body, castagnoli))
}

func quotedHex(n uint64) []byte { return fmt.Appendf(make([]byte, 0, 20), `"0x%016x"`, n) }

// virtualXattr returns an object whose one key is the given name.
func (c *conn) virtualXattr(item *engine.Item, name []byte) ([]byte, error) {
	switch string(name) {
	case "$document":
		return c.documentXattr(item), nil
	case "$vbucket":
		return fmt.Appendf(nil, `{"$vbucket":{"HLC":{"now":"%d","mode":"real"}}}`, c.txn().Now()), nil
	case "$XTOC":
		var names [][]byte
		for name := range item.Xattrs.All() {
			names = append(names, fmt.Appendf(nil, `"%s"`, name))
		}
		return fmt.Appendf(nil, `{"$XTOC":[%s]}`, bytes.Join(names, []byte(","))), nil
	}
	return nil, wire.UnknownVirtualXattr
}

func (c *conn) documentXattr(item *engine.Item) []byte {
	datatypes := `"raw"`
	switch hasXattrs := len(item.Xattrs) > 0; {
	case item.JSON && hasXattrs:
		datatypes = `"json","xattr"`
	case item.JSON:
		datatypes = `"json"`
	case hasXattrs:
		datatypes = `"xattr"`
	}
	return fmt.Appendf(nil, `{"$document":{"CAS":%s,"vbucket_uuid":%s,"seqno":%s,"revid":"%d","exptime":%d,"flags":%d,`+
		`"value_bytes":%d,"value_crc32c":%s,"datatype":[%s],"deleted":%t,"last_modified":"%d"}}`,
		quotedHex(c.visibleCAS(item)), quotedHex(c.txn().History(item.VB)[0].UUID), quotedHex(item.Seq), item.Rev,
		item.Expiry, item.Flags, len(item.Body), quotedCRC(item.Body), datatypes, item.IsTombstone(),
		item.CAS/uint64(time.Second))
}

// expandMacro returns the value for which a quoted macro stands.
func (m *mutation) expandMacro(macro []byte) ([]byte, error) {
	switch string(macro) {
	case `"${Mutation.CAS}"`:
		return quotedHex(bits.ReverseBytes64(m.next.CAS)), nil
	case `"${Mutation.seqno}"`:
		return quotedHex(m.conn.txn().HighSeq(m.old.VB) + 1), nil
	case `"${Mutation.value_crc32c}"`:
		// The body is not final yet. The new CAS keeps the placeholder from matching a client's value.
		m.crcPlaceholder = fmt.Appendf(nil, `"crc32c of %d"`, m.next.CAS)
		return m.crcPlaceholder, nil
	}
	text, opened := bytes.CutPrefix(macro, []byte(`"${`))
	text, closed := bytes.CutSuffix(text, []byte(`}"`))
	if path, err := subdoc.ParsePath(text); opened && closed && err == nil && len(path) > 0 {
		if value, err := subdoc.Get(m.conn.documentXattr(m.old), path); err == nil {
			return value, nil
		}
	}
	return nil, wire.UnknownMacro
}
