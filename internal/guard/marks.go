// Package guard keeps a function's writes to its own source from looping, and
// from putting old data over new.
package guard

import (
	"encoding/json"
	"maps"

	"millrace/schema"
)

// version is who wrote a change.
type version struct {
	// root is the CAS of the last real write, behind Sync Gateway's bookkeeping.
	root uint64
	// mark is that write's, or zero if it was not a function's write to its source.
	mark schema.Mark
	// cursors are those of the functions that have begun on root.
	cursors map[string]cursor
}

func versionOf(change *schema.Change) version {
	v := version{root: change.CAS}
	if len(change.Xattrs) == 0 || change.Op == schema.Expiration {
		return v
	}
	v.cursors = cursorsOf(change)
	v.root = rootCAS(change, v.cursors)
	maps.DeleteFunc(v.cursors, func(_ string, c cursor) bool { return schema.ParseMacroCAS(c.PCAS) != v.root })
	marker := schema.ParseMarker(change.Xattrs.Get(schema.MarkerXattr))
	if marker.CAS == v.root || marker.CAS == 0 && marker.Seq == change.Seq {
		v.mark = marker.Mark
	}
	return v
}

// rootCAS looks behind a Sync Gateway import, and then behind a cursor's checkpoint.
// A damaged xattr hides nothing.
func rootCAS(change *schema.Change, cursors map[string]cursor) uint64 {
	root := change.CAS
	if value := change.Xattrs.Get("_mou"); value != nil {
		// Sync Gateway writes pCas; the match ignores case.
		var imported struct{ CAS, PCAS string }
		if json.Unmarshal(value, &imported) == nil && schema.ParseMacroCAS(imported.CAS) == root {
			root = schema.ParseMacroCAS(imported.PCAS)
		}
	}
	for _, c := range cursors {
		// A lock changes a version's CAS, but not its seqno.
		if schema.ParseMacroCAS(c.CAS) == root || c.Seqno != "" && schema.ParseHex(c.Seqno) == change.Seq {
			return schema.ParseMacroCAS(c.PCAS)
		}
	}
	return root
}

// Marked reports whether some function will skip the change as its own write.
func Marked(change *schema.Change) bool {
	v := versionOf(change)
	return v.mark.Instance != "" || len(v.cursors) > 0
}

// Admit decides whether the function with this instance id runs a change of its
// stream, and returns the origin that its write-backs will carry.
//
// Its own writes, and versions that its cursor has passed, are skipped,
// unless their origin lies above whole, the end of
// the last snapshot read whole: DCP then left the origin out in favour of this
// write, which runs in its place. A deletion has no body to run.
func Admit(instance string, change *schema.Change, whole uint64) (origin schema.Origin, run bool) {
	v := versionOf(change)
	if v.mark.Instance == instance {
		origin = v.mark.Origin
	} else if own, passed := v.cursors[instance]; passed {
		origin = schema.Origin{CAS: v.root, Seq: schema.ParseHex(own.OriginSeq)}
	} else {
		return schema.Origin{CAS: v.root, Seq: change.Seq}, true
	}
	return origin, change.Op == schema.Mutation && whole < origin.Seq && origin.Seq < change.Seq
}

// AdmitRepair is Admit for the current state of a document that a failover's dead
// branch touched. It runs, marked or not, unless the stream after position will bring it.
func AdmitRepair(instance string, current *schema.Change, position schema.Position) (origin schema.Origin, run bool) {
	origin, _ = Admit(instance, current, 0)
	if !traced(origin) {
		return untraced(current), true
	}
	return origin, origin.Seq <= position.Seq
}

// traced reports whether an origin is a version that the stream brings. The function's
// write to another document has none, and nor has what is written back over that.
func traced(origin schema.Origin) bool { return origin.Seq != 0 }

// untraced is the origin of write-backs over a version that no event will bring.
func untraced(change *schema.Change) schema.Origin { return schema.Origin{CAS: versionOf(change).root} }
