package document

import (
	"slices"

	"millrace/internal/script/jsonscan"
)

// maxComparedNames keeps the search for a duplicate name from taking quadratic time.
const maxComparedNames = 64

// respell appends a valid member as JSON.stringify would write it once parsed, without
// building its value. It gives up on a name that parsing could move, drop or change.
func (e *encoder) respell(text string) (ok bool) {
	out, from, seen := e.out, 0, e.codec.names.cleared()
	s := jsonscan.Scanner{Text: text}
	for i, end := 0, 0; i < len(text); i = end {
		end = i + 1
		switch c := text[i]; {
		case c == '"':
			var escaped bool
			end, escaped = s.String(i)
			if s.At(s.Space(end)) == ':' {
				if escaped || !seen.add(text[i+1:end-1]) {
					return false
				}
			} else if escaped {
				out, from = jsonscan.AppendRespelled(append(out, text[from:i]...), text[i:end]), end
			}
		case c == '{':
			seen.enter()
		case c == '}':
			seen.leave()
		case c == '-' || c-'0' <= 9:
			if end = s.Value(i, 0); !isShortInteger(text[i:end]) && !isShortDecimal(text[i:end]) {
				out, from = appendNumber(append(out, text[from:i]...), e.codec.vm.ToValue(parseFloat(text[i:end]))), end
			}
		case c <= ' ':
			end = s.Space(i)
			out, from = append(out, text[from:i]...), end
		}
	}
	e.out = append(out, text[from:]...)
	return true
}

// names holds those of the objects that are open, outermost first.
type names struct {
	all   []string
	outer []openObject
	openObject
}

type openObject struct {
	// first is where the object's names begin.
	first int
	// marks has a bit for each of them, which spares most comparisons.
	marks uint64
}

// cleared borrows the codec's names, which no script can need meanwhile.
func (n *names) cleared() *names {
	n.all, n.outer, n.openObject = n.all[:0], n.outer[:0], openObject{}
	return n
}

func (n *names) enter() {
	n.outer, n.openObject = append(n.outer, n.openObject), openObject{first: len(n.all)}
}

func (n *names) leave() {
	last := len(n.outer) - 1
	n.all, n.outer, n.openObject = n.all[:n.first], n.outer[:last], n.outer[last]
}

// add is ok if the name is sure to keep its place after the others.
func (n *names) add(name string) (ok bool) {
	if name == "" || name[0]-'0' <= 9 || len(n.all)-n.first == maxComparedNames {
		return false
	}
	mark := uint64(1) << ((uint(len(name))*11 + uint(name[0])*5 + uint(name[len(name)-1])) % 64)
	if n.marks&mark != 0 && slices.Contains(n.all[n.first:], name) {
		return false
	}
	n.all, n.marks = append(n.all, name), n.marks|mark
	return true
}

// inTextOrder reports whether the view's members are sure to be its first keys, in order.
func (v *view) inTextOrder() bool {
	seen := v.codec.names.cleared()
	return !slices.ContainsFunc(v.members, func(m jsonscan.Member) bool { return !seen.add(v.nameOf(m)) })
}
