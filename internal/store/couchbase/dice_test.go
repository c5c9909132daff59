package couchbase

import (
	"fmt"
	"math/rand/v2"

	"millrace/internal/store"
	"millrace/schema"
)

// dice makes up requests. A change to it needs the transcript to be recorded again.
type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

const usualBody = `{"n":1,"list":[1,"a"],"deep":{"x":null}}`

func (d dice) body() []byte {
	return []byte(pick(d, usualBody, usualBody, usualBody, usualBody, usualBody, usualBody, `{}`, `[1,[2]]`, `7`, `"text"`, ``, "\x00\xff", `{"cut":`,
		`{"count":"x"}`, `{"count":1.5}`, `{"count":9223372036854775807}`, `{"count":-9223372036854775808}`, ` { "n" : 1 , "list" : [ ] } `))
}

// path keeps to one xattr, as servers before 7.6 demand of a request. With "" it has none.
func (d dice) path(xattr string) store.Path {
	if xattr != "" && d.oneIn(2) {
		return store.Path{Text: xattr + pick(d, "", "", ".a", ".a", ".a.b", "[0]"), Xattr: true}
	}
	if d.oneIn(3) {
		return store.Path{Text: pick(d, "", "n.x", "list[5]", "list[-1]", "list[-2]", "list.x", "deep[0]", "[0]", "[1][0]", "a[", "`odd.name`", "no.such.path", "no[0]")}
	}
	return store.Path{Text: pick(d, "n", "new", "list", "list", "list[0]", "list[2]", "deep", "deep.x", "deep.y")}
}

func (d dice) paths() (paths []store.Path) {
	xattr := pick(d, "tag", "_own", schema.MarkerXattr)
	for range d.IntN(4) {
		paths = append(paths, d.path(xattr))
	}
	return paths
}

var (
	writeNames = []string{"upsert", "insert", "replace", "delete", "touch", "mutate", "increment", "decrement"}
	editNames  = []string{1: "insert", "upsert", "replace", "remove", "append", "prepend", "insertAt", "addUnique"}
)

// write returns a write and its description. newest is the document's CAS, if it has had one.
func (d dice) write(first bool, newest uint64) (w store.Write, text string) {
	w.Op = pick(d, store.Upsert, store.Upsert, store.Insert, store.Replace, store.Delete, store.Touch,
		store.Mutate, store.Mutate, store.Mutate, store.Mutate, store.Increment, store.Decrement)
	if first && !d.oneIn(4) {
		w.Op = store.Upsert
	}
	text = writeNames[w.Op]
	if d.oneIn(3) {
		w.Mark, text = &schema.Mark{Instance: "f"}, text+" marked"
	}
	if w.Op != store.Insert && d.oneIn(4) {
		if w.CAS = newest; newest == 0 || d.oneIn(2) {
			w.CAS, text = 1, text+" stale"
		}
		text += " cas"
	}
	if w.Op != store.Delete && d.oneIn(4) {
		w.Expiry = pick[uint32](d, 4e9, 4e9+1)
		text += fmt.Sprint(" expiry=", w.Expiry)
	}
	if d.oneIn(8) {
		w.Durability, text = store.Majority, text+" durable"
	}
	switch w.Op {
	case store.Upsert, store.Insert, store.Replace:
		w.Body, w.Flags = d.body(), pick[uint32](d, 0, 0x2000000)
		text += fmt.Sprintf(" flags=%#x %#q", w.Flags, w.Body)
	case store.Mutate:
		text += d.addEdits(&w)
	default:
		if w.MustCreate = w.Op.Counts() && w.CAS == 0 && d.oneIn(4); w.MustCreate {
			text += " new"
		}
	}
	return w, text
}

func (d dice) addEdits(w *store.Write) (text string) {
	if w.KeepExpiry = w.Expiry == 0 && d.oneIn(3); w.KeepExpiry {
		text = " keep-expiry"
	}
	var xattr string
	if w.Mark == nil {
		xattr = pick(d, "tag", "_own")
	}
	for range pick(d, 1, 1, 1, 2) {
		edit := store.Edit{Op: store.EditOp(1 + d.IntN(len(editNames)-1)), Path: d.path(xattr), CreatePath: d.oneIn(2),
			Value: []byte(pick(d, `1`, `1`, `"a"`, `null`, `{"a":2}`, `[3]`, `4,5`, `{`))}
		if d.oneIn(3) {
			edit.Op = store.UpsertPath
		}
		if edit.Macro = edit.Path.Xattr && edit.Op == store.UpsertPath && w.Durability == store.NotDurable && d.oneIn(3); edit.Macro {
			edit.Value = []byte(`"${Mutation.` + pick(d, "CAS", "seqno", "value_crc32c") + `}"`)
		}
		w.Edits = append(w.Edits, edit)
		text += fmt.Sprintf(" %s(%v %s parents=%t)", editNames[edit.Op], edit.Path, edit.Value, edit.CreatePath)
	}
	return text
}
