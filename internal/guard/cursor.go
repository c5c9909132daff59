package guard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/bits"

	"millrace/internal/store"
	"millrace/schema"
)

// cursorsXattr has an entry for each cursor_aware function that has begun on a version.
const cursorsXattr = "_checkpoints"

// cursor is one such entry. CAS and Seqno are of the write that stored it, and PCAS
// is the root of the version that it passed. Couchbase writes only CAS and PCAS.
type cursor struct {
	CAS   string `json:"cas,omitempty"`
	PCAS  string `json:"pcas"`
	Seqno string `json:"seqno,omitempty"`
	// OriginSeq is that of the event for which it was stored.
	OriginSeq string `json:"origin_seqno,omitempty"`
}

// cursorsOf ignores a damaged xattr.
func cursorsOf(change *schema.Change) (cursors map[string]cursor) {
	if value := change.Xattrs.Get(cursorsXattr); value != nil {
		_ = json.Unmarshal(value, &cursors)
	}
	return cursors
}

// Advance stores a cursor_aware function's cursor on the document of a mutation.
// It returns the event as the handler should see it, or nil if another event will
// come in its place. After an error it can be repeated.
func Advance(ctx context.Context, docs Documents, instance string, event *schema.Change, origin schema.Origin) (*schema.Change, error) {
	advanced, write := *event, cursorWrite(instance, event, origin)
	for {
		write.CAS = advanced.CAS
		cas, err := docs.Write(ctx, write)
		if err == nil {
			advanced.CAS = cas
			return &advanced, nil
		}
		if !errors.Is(err, store.ErrConflict) && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		current, err := docs.Current(ctx, event.Key)
		if errors.Is(err, store.ErrNotFound) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		v := versionOf(current)
		_, passed := v.cursors[instance]
		switch {
		case current.Op == schema.Mutation && current.Seq == event.Seq && bytes.Equal(current.Body, event.Body):
			// A lock has changed the CAS.
			advanced.CAS = current.CAS
		case relate(event, schema.Mark{Instance: instance, Origin: origin}, current) == newer:
			return nil, nil
		case passed && v.root == versionOf(event).root:
			// An earlier attempt got this far.
			advanced.CAS = current.CAS
			return &advanced, nil
		case passed || v.mark.Instance == instance:
			return event, nil
		default:
			// Another's bookkeeping lies on top, and the function will run on that.
			return nil, nil
		}
	}
}

// cursorWrite drops the cursors of earlier versions, which no function consults again.
func cursorWrite(instance string, event *schema.Change, origin schema.Origin) store.Write {
	v, cursors := versionOf(event), map[string]cursor{}
	maps.Copy(cursors, v.cursors)
	cursors[instance] = cursor{PCAS: fmt.Sprintf("0x%016x", bits.ReverseBytes64(v.root)), OriginSeq: fmt.Sprintf("0x%x", origin.Seq)}
	value, _ := json.Marshal(cursors) // Strings always encode.
	macro := func(field, name string) store.Edit {
		return store.Edit{Op: store.UpsertPath, Path: store.Path{Text: cursorsXattr + "." + instance + "." + field, Xattr: true},
			Value: []byte(`"${Mutation.` + name + `}"`), Macro: true}
	}
	return store.Write{Op: store.Mutate, Key: event.Key, KeepExpiry: true, Edits: []store.Edit{
		{Op: store.UpsertPath, Path: store.Path{Text: cursorsXattr, Xattr: true}, Value: value},
		macro("cas", "CAS"), macro("seqno", "seqno"),
	}}
}
