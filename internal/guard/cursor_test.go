package guard_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/internal/guard"
	"millrace/schema"
)

func TestACursorThatHidesItsEventRunsInItsPlace(t *testing.T) {
	var d document
	d.put("old")
	event := d.put("new")
	cursor := d.change(event.Body, "_checkpoints", func(cas string) string {
		return fmt.Sprintf(`{%q:{"cas":%q,"pcas":%q,"seqno":"0x3","origin_seqno":"0x2"}}`, us, cas, macroCAS(event.CAS))
	})
	assert.True(t, guard.Marked(cursor), "a frame must keep the event beside it")

	_, run := guard.Admit(us, cursor, event.Seq)
	assert.False(t, run)
	origin, run := guard.Admit(us, cursor, event.Seq-1)
	assert.True(t, run)
	assert.Equal(t, schema.Origin{CAS: event.CAS, Seq: event.Seq}, origin)
	_, run = guard.Admit("another", cursor, event.Seq)
	assert.True(t, run)

	locked := *cursor
	locked.CAS += 1000
	_, run = guard.Admit(us, &locked, event.Seq)
	assert.False(t, run)

	later := d.put("newer")
	_, run = guard.Admit(us, later, cursor.Seq)
	assert.True(t, run, "the xattr outlives the version that it speaks of")
	assert.False(t, guard.Marked(later))
}
