package schema

import (
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATimerKeepsItsStoredForm(t *testing.T) {
	timer := Timer{Due: 1804118400000, Worker: "w", Callback: "ring", Reference: `","worker":"é`, Context: []byte(`{"n":1.0}`), Version: 1<<63 + 1, Failures: 2}
	const stored = `{"version":1,"record":{"due":1804118400000,"worker":"w","callback":"ring","reference":"\",\"worker\":\"é",` +
		`"context":{"n":1.0},"created_cas":"9223372036854775809","failures":2}}`
	record, err := EncodeTimer(&timer)
	require.NoError(t, err)
	assert.Equal(t, stored, string(record))
	decoded, err := DecodeRecord[Timer]([]byte(stored))
	require.NoError(t, err)
	assert.Equal(t, timer, decoded)
	assert.Equal(t, "millrace::timer::d::27fea97b6a1f4ab311b200c5", string(NewTimerID("ring", "k").Key("d")))

	timer.Worker = ""
	unclaimed, err := EncodeTimer(&timer)
	require.NoError(t, err)
	for record, want := range map[string]bool{
		stored: true, string(unclaimed): false, `{"version": 1, "record": {"worker": "w", "due": 1804118400000}}`: true,
	} {
		due, claimed := PeekTimer([]byte(record))
		assert.Equal(t, timer.Due, due)
		assert.Equal(t, want, claimed, record)
	}
}

func TestTimersShareAVBucketJustWhenTheirReferencesDo(t *testing.T) {
	vBucket := func(key []byte) uint32 { return crc32.ChecksumIEEE(key) >> 16 & 0x7fff % 1024 }
	timerOf, used := map[uint32]uint32{}, map[uint32]bool{}
	for i := range 50_000 {
		reference := fmt.Sprint("order::", i)
		got := vBucket(NewTimerID(fmt.Sprint("ring", i%3), reference).Key("deployment"))
		if want, seen := timerOf[vBucket([]byte(reference))]; seen {
			require.Equal(t, want, got, reference)
		}
		timerOf[vBucket([]byte(reference))], used[got] = got, true
	}
	assert.Len(t, used, 1024)
}
