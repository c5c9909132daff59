package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
)

func TestDeadLettersFromListToDrop(t *testing.T) {
	sh := withKeyspaces(t, "in")
	sh.Run("function", "import", exportOf(t, "f", "in", `function OnUpdate(doc, meta) {
		if (doc.n) throw new Error("too many in " + meta.id + ": " + doc.n);
		throw new TypeError("odd");
	}`))
	const binary = "\x00\xff\x1b"
	for key, body := range map[string]string{"a": `{"n":12345678901234567891}`, "b": `{"n":2}`, "c": `{"n":3}`, "raw\xff": binary} {
		sh.Pipe(body, "doc", "put", "in", key)
	}
	sh.Run("function", "deploy", "f")
	caughtUp(sh, "f")
	list := func(flags ...string) (letters []wire.DeadLetter) {
		sh.JSON(&letters, append([]string{"dead-letters", "list", "f"}, flags...)...)
		return letters
	}
	var groups []wire.DeadLetterGroup
	sh.JSON(&groups, "dead-letters", "list", "f", "--groups")
	require.Len(t, groups, 2)
	assert.Equal(t, []int{3, 2, 1, 3}, []int{groups[0].Count, groups[0].Line, groups[1].Count, groups[1].Line})
	assert.Len(t, list("--error", groups[0].Group), 3)
	assert.Len(t, list("--limit", "2"), 2)
	assert.Regexp(t, `(?s)^GROUP.*\nID .*2 of 4 letters are shown`, sh.Run("dead-letters", "list", "f", "--limit", "2"))

	a, raw := list("--key", "a")[0].Letter, list("--key", "raw\xff")[0].Letter
	assert.Regexp(t, `(?s)at OnUpdate \(f.js:2:.*line 2 +if \(doc.n\).*document +\{"n":12345678901234567891\}`, sh.Run("dead-letters", "show", "f", a))
	assert.Contains(t, sh.Run("dead-letters", "show", "f", raw), "00 ff 1b")
	assert.Equal(t, binary, sh.Run("dead-letters", "show", "f", raw, "--document"))

	for want, args := range map[string][]string{
		"say which letters to drop":   {"drop", "f", "--key", ""},
		"say which letters to retry":  {"retry", "f", a, "--all"},
		`has no dead letter "beef"`:   {"drop", "f", a, "beef"},
		`has no dead letter ""`:       {"drop", "f", ""},
		"is not the id of a dead":     {"show", "f", "groups"},
		"must be the id of a group":   {"drop", "f", "--error", "TypeError"},
		"4 failed again; see why wit": {"retry", "f", "--all"},
	} {
		assert.Contains(t, sh.Fail(append([]string{"dead-letters"}, args...)...), want)
	}
	assert.Len(t, list(), 4)

	sh.Run("function", "apply", exportOf(t, "f", "in", `function OnUpdate(doc, meta) { log(meta.id); }`))
	assert.Equal(t, "1 succeeded, 0 failed again, 0 superseded\n", sh.Run("dead-letters", "retry", "f", a))
	sh.Run("function", "pause", "f")
	assert.Contains(t, sh.Fail("dead-letters", "retry", "f", "--all"), "is paused, and a retry needs it deployed: resume it first")
	assert.Equal(t, "1 dropped\n", sh.Run("dead-letters", "drop", "f", "--key", "raw\xff"))
	assert.Equal(t, "2 dropped\n", sh.Run("dead-letters", "drop", "f", "--error", groups[0].Group))
	assert.Equal(t, "No dead letters.\n", sh.Run("dead-letters", "list", "f"))
}

func TestDroppingSupersededLettersKeepsTheOthers(t *testing.T) {
	sh := withKeyspaces(t, "in")
	sh.Run("function", "import", exportOf(t, "f", "in", `function OnUpdate(doc) { if (doc.bad) throw new Error("bad"); }`))
	sh.Pipe(`{"bad":true}`, "doc", "put", "in", "mended")
	sh.Pipe(`{"bad":true}`, "doc", "put", "in", "broken")
	sh.Run("function", "deploy", "f")
	caughtUp(sh, "f")
	sh.Pipe(`{}`, "doc", "put", "in", "mended")

	assert.Contains(t, sh.Fail("dead-letters", "retry", "f", "--all"), "dead-letters drop f --superseded")
	assert.Equal(t, "1 dropped\n", sh.Run("dead-letters", "drop", "f", "--superseded"))
	var left []wire.DeadLetter
	sh.JSON(&left, "dead-letters", "list", "f")
	require.Len(t, left, 1)
	assert.Equal(t, "broken", left[0].Key)
}
