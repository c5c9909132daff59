package subdoc

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox/wire"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestGet(t *testing.T) {
	const doc = ` { "a" : [ 1 , {"b":9007199254740993} ] , "c.d":true, "e` + "`" + `f":"g" } `
	for path, want := range map[string]any{
		"a[1].b": "9007199254740993", "a[-1]": `{"b":9007199254740993}`, "`c.d`": "true", "`e``f`": `"g"`,
		"x": wire.PathNotFound, "a[2]": wire.PathNotFound, "a.b": wire.PathMismatch, "a[0].b": wire.PathMismatch, "[0]": wire.PathMismatch,
		"a.": wire.PathInvalid, "a[": wire.PathInvalid, "a[]": wire.PathInvalid, "a[-2]": wire.PathInvalid,
		"a[0]b": wire.PathInvalid, "`a": wire.PathInvalid, `a"b`: wire.PathInvalid,
		strings.Repeat("a.", 32) + "a": wire.PathTooBig, strings.Repeat("a", 1025): wire.PathTooBig,
	} {
		var value []byte
		parsed, err := ParsePath([]byte(path))
		if err == nil {
			value, err = Get([]byte(doc), parsed)
		}
		require.Equal(t, want, outcome(value, err), path)
	}
}

func outcome(value []byte, err error) any {
	if err != nil {
		return err
	}
	return string(value)
}

var edits = []struct {
	doc         string
	op          memd.SubDocOpType
	path, value string
	makeParents bool
	want        any
}{
	{`{ }`, memd.SubDocOpDictSet, "a", "1", false, `{ "a":1}`},
	{`{"a": 1.50,"b":2}`, memd.SubDocOpDictSet, "b", "[]", false, `{"a": 1.50,"b":[]}`},
	{`{"a":1}`, memd.SubDocOpDictSet, "b.c.d", "2", true, `{"a":1,"b":{"c":{"d":2}}}`},
	{`{"a":1}`, memd.SubDocOpDictSet, "b.c", "2", false, wire.PathNotFound},
	{`{"a":1}`, memd.SubDocOpDictSet, "b[0].c", "2", true, wire.PathNotFound},
	{`{"a":1}`, memd.SubDocOpDictSet, "b", `1,"c":2`, false, wire.CannotInsert},
	{`{"a":1}`, memd.SubDocOpDictSet, "b", nested(32), false, wire.ValueTooDeep},
	{`{"a":[1]}`, memd.SubDocOpDictSet, "a[0]", "2", false, wire.PathInvalid},
	{`{"a":1}`, memd.SubDocOpDictAdd, "a", "2", false, wire.PathExists},
	{`{"a":[1,2]}`, memd.SubDocOpReplace, "a[-1]", "3", false, `{"a":[1,3]}`},
	{`{"a":1}`, memd.SubDocOpReplace, "b", "3", true, wire.PathNotFound},
	{`{"a":1 ,"b":2}`, memd.SubDocOpDelete, "a", "", false, `{"b":2}`},
	{`{"a":1, "b":2}`, memd.SubDocOpDelete, "b", "", false, `{"a":1}`},
	{`[ 1 ]`, memd.SubDocOpDelete, "[0]", "", false, `[ ]`},
	{`[1]`, memd.SubDocOpArrayPushLast, "", "2,3", false, `[1,2,3]`},
	{`[1]`, memd.SubDocOpArrayPushLast, "", "2],[3", false, wire.CannotInsert},
	{`[1]`, memd.SubDocOpArrayPushLast, "", " ", false, wire.CannotInsert},
	{`[1]`, memd.SubDocOpArrayPushFirst, "", "0", false, `[0,1]`},
	{`{}`, memd.SubDocOpArrayPushFirst, "a", "0", true, `{"a":[0]}`},
	{`{}`, memd.SubDocOpArrayPushFirst, "a", "0", false, wire.PathNotFound},
	{`{}`, memd.SubDocOpArrayPushLast, "", "0", false, wire.PathMismatch},
	{`[1,3]`, memd.SubDocOpArrayInsert, "[1]", "2", false, `[1,2,3]`},
	{`[1]`, memd.SubDocOpArrayInsert, "[1]", "2", false, `[1,2]`},
	{`[1]`, memd.SubDocOpArrayInsert, "[2]", "2", false, wire.PathNotFound},
	{`[1]`, memd.SubDocOpArrayAddUnique, "", `"1"`, false, `[1,"1"]`},
	{`[1]`, memd.SubDocOpArrayAddUnique, "", "1", false, wire.PathExists},
	{`[1]`, memd.SubDocOpArrayAddUnique, "", "{}", false, wire.CannotInsert},
	{`[[]]`, memd.SubDocOpArrayAddUnique, "", "1", false, wire.PathMismatch},
	{`{"n":1}`, memd.SubDocOpCounter, "n", "-3", false, `{"n":-2}`},
	{`{}`, memd.SubDocOpCounter, "n", "3", false, `{"n":3}`},
	{`{"n":1}`, memd.SubDocOpCounter, "n", "0", false, wire.BadDelta},
	{`{"n":1.5}`, memd.SubDocOpCounter, "n", "1", false, wire.PathMismatch},
	{`{"n":9223372036854775807}`, memd.SubDocOpCounter, "n", "1", false, wire.CannotInsert},
	{`{"n":9223372036854775808}`, memd.SubDocOpCounter, "n", "1", false, wire.NumberTooBig},
	{nested(33), memd.SubDocOpArrayPushLast, "", "1", false, wire.DocTooDeep},
	{`{"a"`, memd.SubDocOpDelete, "a", "", false, wire.NotJSON},
}

func TestEdit(t *testing.T) {
	for _, test := range edits {
		path, err := ParsePath([]byte(test.path))
		require.NoError(t, err)
		edited, _, err := Edit{test.op, path, []byte(test.value), test.makeParents}.Apply([]byte(test.doc))
		require.Equal(t, test.want, outcome(edited, err), "%+v", test)
	}
}

func FuzzEditLeavesJSON(f *testing.F) {
	for _, test := range edits {
		f.Add([]byte(test.doc), uint8(test.op), []byte(test.path), []byte(test.value), test.makeParents)
	}
	f.Fuzz(func(t *testing.T, doc []byte, op uint8, text, value []byte, makeParents bool) {
		path, err := ParsePath(text)
		if err != nil {
			return
		}
		if edited, _, err := (Edit{memd.SubDocOpType(op), path, value, makeParents}).Apply(doc); err == nil {
			require.True(t, json.Valid(edited), "%s", edited)
			_, err = root(edited)
			require.NoError(t, err)
		}
	})
}

func FuzzIsJSON(f *testing.F) {
	for _, doc := range []string{
		"", " ", "1", "-", "01", "1.", "1e+5", "-0.5E2", "tru", "null ", `"\u12aF\n"`, `"\u12g4"`, `"\x"`, "\"\t\"", "\"\xff\"",
		`{"a":[1,{}],"b":""}`, `{"a":1,}`, `[1,]`, `[1}`, `{1:2}`, `[] []`, nested(100), nested(100)[1:], nested(20_000),
	} {
		f.Add([]byte(doc))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		require.Equal(t, json.Valid(doc) && utf8.Valid(doc), IsJSON(doc))
	})
}
