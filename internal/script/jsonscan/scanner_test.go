package jsonscan

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// FuzzScanner holds the package against the standard library.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{
		``, ` `, `{}`, `[]`, `[ ]`, `{ "a" : [ 1 , -2.5e+3 , true , false , null ] , "b" : { } }`, `{"a":1,}`, `[1,]`, `{"a" 1}`,
		`{1:2}`, `[1 2]`, `[}`, `01`, `-`, `1.`, `.5`, `1e`, `1E5`, `-0`, `tru`, `nulll`, `"`, `"\`, `"\x"`, `"\u12g4"`, `"\u+123"`,
		`"a long string with \" and \\ and \/ in it"`, `"\ud83d\ude00 \ud800\u0041 \udc00"`, "\"tab\there\"", "\"eight ok\x00\"",
		`"é😀 and then eight more"`, "\"\xc3\"", "\"\xed\xa0\x80\"", "\"\x7f\ufffd\"", `{"\u0061":1,"a":2}`, "1\x00",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Count(text, "[")+strings.Count(text, "{") > MaxDepth {
			t.Skip("the standard library has another depth limit")
		}
		valid := json.Valid([]byte(text)) && utf8.ValidString(text)
		require.Equal(t, valid, Valid(text))
		require.Equal(t, valid && strings.HasPrefix(strings.TrimSpace(text), "{"), EachField(text, func(_, _ string) bool { return true }))
		if !valid {
			return
		}
		var compact bytes.Buffer
		require.NoError(t, json.Compact(&compact, []byte(text)))
		text = string(AppendCompact(nil, text))
		require.Equal(t, compact.String(), text)
		switch text[0] {
		case '"':
			checkString(t, text)
		case '{':
			checkMembers(t, text)
		}
	})
}

func checkString(t *testing.T, quoted string) {
	var want, again string
	require.NoError(t, json.Unmarshal([]byte(quoted), &want))
	require.Equal(t, want, Unquote(quoted))
	require.NoError(t, json.Unmarshal(AppendQuoted(nil, want), &again))
	require.Equal(t, want, again)
}

func checkMembers(t *testing.T, text string) {
	var want map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(text), &want))
	var members []Member
	s := Scanner{Text: text}
	require.Equal(t, len(text), s.Members(0, &members))
	got := map[string]json.RawMessage{}
	for _, m := range members {
		got[Unquote(text[m.KeyStart:m.KeyEnd])] = json.RawMessage(text[m.Start:m.End])
	}
	require.Equal(t, want, got)
}

func TestDepthLimit(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	assert.True(t, Valid(nested(MaxDepth)))
	assert.False(t, Valid(nested(MaxDepth+1)))
}

func TestAppendQuotedRepairsBadBytes(t *testing.T) {
	assert.Equal(t, "\"a\ufffd/\\u001f\\n\"", string(AppendQuoted(nil, "a\xff/\x1f\n")))
}

func TestEveryByteInAnEscapeOrAfterACharacter(t *testing.T) {
	for c := range 256 {
		for _, around := range [][2]string{{`\u`, `0e9`}, {`\u0`, `E9`}, {`\u00`, `9`}, {`\u00e`, ``}, {"é港", "é"}, {"é\xc3", " and more"}} {
			quoted := `"` + around[0] + string([]byte{byte(c)}) + around[1] + `"`
			var want string
			valid := json.Unmarshal([]byte(quoted), &want) == nil && utf8.ValidString(quoted)
			if require.Equal(t, valid, Valid(quoted), "%q", quoted); valid {
				require.Equal(t, want, Unquote(quoted))
				require.Equal(t, want, Unquote(string(AppendQuoted(nil, want))))
			}
		}
	}
}
