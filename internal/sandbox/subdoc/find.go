package subdoc

import (
	"bytes"
	"iter"

	"millrace/internal/sandbox/wire"
	"millrace/internal/script/jsonscan"
)

// member is a value's place in a document. In an object, start is where its key begins.
type member struct {
	key               []byte
	start, value, end int
}

func (m member) isContainer(doc []byte) bool { return doc[m.value] == '{' || doc[m.value] == '[' }

// members yields the contents of a container that root has checked.
func members(doc []byte, container member) iter.Seq[member] {
	return func(yield func(member) bool) {
		s, closer := scan(doc), doc[container.end-1]
		for i, more := s.First(container.value, closer); more; {
			m := member{start: i, value: i}
			if closer == '}' {
				keyEnd, _ := s.String(i)
				m.key, m.value = doc[i+1:keyEnd-1], s.Colon(keyEnd)
			}
			if m.end = s.Value(m.value, 0); m.end == jsonscan.Invalid || !yield(m) {
				return
			}
			i, more = s.Next(m.end, closer)
		}
	}
}

func count(doc []byte, container member) (n int) {
	for range members(doc, container) {
		n++
	}
	return n
}

// root checks the whole document, so that nothing after it meets bad JSON.
func root(doc []byte) (member, error) { return whole(doc, maxDepth, wire.DocTooDeep, wire.NotJSON) }

// descend follows the path as far as it exists, and returns the steps that do not.
func descend(doc []byte, path Path) (deepest member, missing Path, err error) {
	if deepest, err = root(doc); err != nil {
		return deepest, nil, err
	}
	if len(path) > 0 && doc[deepest.value] == '"' {
		return deepest, nil, wire.NotJSON // as Couchbase's parser has it
	}
	for i, next := range path {
		if !deepest.isContainer(doc) || next.isIndex() != (doc[deepest.value] == '[') {
			return deepest, nil, wire.PathMismatch
		}
		found, ok := child(doc, deepest, next)
		if !ok {
			return deepest, path[i:], nil
		}
		deepest = found
	}
	return deepest, nil, nil
}

func child(doc []byte, container member, want step) (last member, ok bool) {
	index := 0
	for m := range members(doc, container) {
		if want.isIndex() && index == want.index || !want.isIndex() && bytes.Equal(m.key, want.key) {
			return m, true
		}
		last = m
		index++
	}
	return last, index > 0 && want.index == lastIndex
}

func find(doc []byte, path Path) (member, error) {
	m, missing, err := descend(doc, path)
	if err == nil && len(missing) > 0 {
		err = wire.PathNotFound
	}
	return m, err
}

// Get returns the value at the path, as a slice of doc.
func Get(doc []byte, path Path) ([]byte, error) {
	m, err := find(doc, path)
	if err != nil {
		return nil, err
	}
	return doc[m.value:m.end:m.end], nil
}

// Count returns the size of the array or object at the path.
func Count(doc []byte, path Path) (int, error) {
	m, err := find(doc, path)
	if err != nil {
		return 0, err
	}
	if !m.isContainer(doc) {
		return 0, wire.PathMismatch
	}
	return count(doc, m), nil
}
