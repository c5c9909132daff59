package subdoc

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/wire"
)

// Edit is one change at a path.
type Edit struct {
	Op    memd.SubDocOpType
	Path  Path
	Value []byte
	// MakeParents creates missing objects along the path.
	MakeParents bool
}

// Apply returns the edited document, and for a counter its new value. It never changes doc.
func (e Edit) Apply(doc []byte) (edited, result []byte, err error) {
	switch e.Op {
	case memd.SubDocOpDictAdd, memd.SubDocOpDictSet:
		edited, err = e.setKey(doc)
	case memd.SubDocOpReplace:
		edited, err = e.replace(doc)
	case memd.SubDocOpDelete:
		edited, err = e.remove(doc)
	case memd.SubDocOpArrayPushLast, memd.SubDocOpArrayPushFirst, memd.SubDocOpArrayAddUnique:
		edited, err = e.push(doc)
	case memd.SubDocOpArrayInsert:
		edited, err = e.insert(doc)
	case memd.SubDocOpCounter:
		return e.addToCounter(doc)
	default:
		err = wire.BadCombination
	}
	return edited, nil, err
}

// checkValue accepts one JSON value that is to sit inside depth containers.
func checkValue(value []byte, depth int) error {
	_, err := whole(value, maxDepth-depth, wire.ValueTooDeep, wire.CannotInsert)
	return err
}

// asArray brackets the edit's value, a list of elements for the array at the given depth.
func (e Edit) asArray(depth int) ([]byte, error) {
	if len(bytes.TrimSpace(e.Value)) == 0 {
		return nil, wire.CannotInsert
	}
	array := slices.Concat([]byte("["), e.Value, []byte("]"))
	return array, checkValue(array, depth)
}

var comma = []byte(",")

// appendMember adds text at the end of a container.
func appendMember(doc []byte, container member, text []byte) []byte {
	closer, separator := container.end-1, comma
	if scan(doc).Space(container.value+1) == closer {
		separator = nil
	}
	return slices.Concat(doc[:closer], separator, text, doc[closer:])
}

func replaceValue(doc []byte, m member, value []byte) []byte {
	return slices.Concat(doc[:m.value], value, doc[m.end:])
}

// create puts value under the missing keys of parent.
func (e Edit) create(doc []byte, parent member, missing Path, value []byte) ([]byte, error) {
	if len(missing) > 1 && !e.MakeParents || slices.ContainsFunc(missing, step.isIndex) {
		return nil, wire.PathNotFound
	}
	text := make([]byte, 0, len(value)+32)
	for _, next := range missing {
		text = append(appendQuoted(append(text, '{'), next.key), ':')
	}
	text = append(text, value...)
	for range missing[1:] {
		text = append(text, '}')
	}
	return appendMember(doc, parent, text[1:]), nil
}

func (e Edit) setKey(doc []byte) ([]byte, error) {
	if len(e.Path) == 0 {
		return nil, wire.PathInvalid
	}
	if err := checkValue(e.Value, len(e.Path)); err != nil {
		return nil, err
	}
	m, missing, err := descend(doc, e.Path)
	switch {
	case err != nil:
		return nil, err
	case e.Path[len(e.Path)-1].isIndex():
		return nil, wire.PathInvalid
	case len(missing) > 0:
		return e.create(doc, m, missing, e.Value)
	case e.Op == memd.SubDocOpDictAdd:
		return nil, wire.PathExists
	}
	return replaceValue(doc, m, e.Value), nil
}

func (e Edit) replace(doc []byte) ([]byte, error) {
	if len(e.Path) == 0 {
		return nil, wire.PathInvalid
	}
	if err := checkValue(e.Value, len(e.Path)); err != nil {
		return nil, err
	}
	m, err := find(doc, e.Path)
	if err != nil {
		return nil, err
	}
	return replaceValue(doc, m, e.Value), nil
}

func (e Edit) remove(doc []byte) ([]byte, error) {
	if len(e.Path) == 0 {
		return nil, wire.PathInvalid
	}
	m, err := find(doc, e.Path)
	if err != nil {
		return nil, err
	}
	if after := scan(doc).Space(m.end); doc[after] == ',' {
		return slices.Concat(doc[:m.start], doc[after+1:]), nil
	}
	before := bytes.TrimSuffix(bytes.TrimRight(doc[:m.start], " \t\r\n"), comma)
	return slices.Concat(before, doc[m.end:]), nil
}

func (e Edit) push(doc []byte) ([]byte, error) {
	fresh, err := e.asArray(len(e.Path))
	if err != nil {
		return nil, err
	}
	if e.Op == memd.SubDocOpArrayAddUnique && checkValue(e.Value, maxDepth) != nil {
		return nil, wire.CannotInsert // only a single primitive can be compared
	}
	array, missing, err := descend(doc, e.Path)
	switch {
	case err != nil:
		return nil, err
	case len(missing) > 0 && !e.MakeParents:
		return nil, wire.PathNotFound
	case len(missing) > 0:
		return e.create(doc, array, missing, fresh)
	case len(e.Path) == 0 && e.Op == memd.SubDocOpArrayPushLast && !array.isContainer(doc):
		return nil, wire.NotJSON
	case doc[array.value] != '[':
		return nil, wire.PathMismatch
	case e.Op == memd.SubDocOpArrayPushFirst:
		return e.insertAt(doc, array, 0)
	case e.Op == memd.SubDocOpArrayAddUnique:
		for m := range members(doc, array) {
			if m.isContainer(doc) {
				return nil, wire.PathMismatch
			}
			if bytes.Equal(doc[m.value:m.end], bytes.TrimSpace(e.Value)) {
				return nil, wire.PathExists
			}
		}
	}
	return appendMember(doc, array, e.Value), nil
}

func (e Edit) insert(doc []byte) ([]byte, error) {
	last := len(e.Path) - 1
	if _, err := e.asArray(last); err != nil {
		return nil, err
	}
	if last < 0 || !e.Path[last].isIndex() || e.Path[last].index == lastIndex {
		return nil, wire.PathInvalid
	}
	array, err := find(doc, e.Path[:last])
	if err != nil {
		return nil, err
	}
	if doc[array.value] != '[' {
		return nil, wire.PathMismatch
	}
	return e.insertAt(doc, array, e.Path[last].index)
}

func (e Edit) insertAt(doc []byte, array member, index int) ([]byte, error) {
	if m, ok := child(doc, array, step{index: index}); ok {
		return slices.Concat(doc[:m.start], e.Value, comma, doc[m.start:]), nil
	}
	if index > count(doc, array) {
		return nil, wire.PathNotFound
	}
	return appendMember(doc, array, e.Value), nil
}

func (e Edit) addToCounter(doc []byte) (edited, result []byte, err error) {
	delta, err := strconv.ParseInt(string(e.Value), 10, 64)
	if err != nil || delta == 0 {
		return nil, nil, wire.BadDelta
	}
	m, missing, err := descend(doc, e.Path)
	if err != nil {
		return nil, nil, err
	}
	if len(missing) > 0 {
		result = strconv.AppendInt(nil, delta, 10)
		edited, err = e.create(doc, m, missing, result)
		return edited, result, err
	}
	value, err := strconv.ParseInt(string(doc[m.value:m.end]), 10, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return nil, nil, wire.NumberTooBig
	case err != nil:
		return nil, nil, wire.PathMismatch
	case (value+delta > value) != (delta > 0):
		return nil, nil, wire.CannotInsert
	}
	result = strconv.AppendInt(nil, value+delta, 10)
	return replaceValue(doc, m, result), result, nil
}
