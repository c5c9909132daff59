package schema

import (
	"bytes"
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sampleFrame(body []byte) *Frame {
	a := &Collection{NewKeyspace("b", "s", "a"), 8}
	b := &Collection{NewKeyspace("b", "", ""), 0}
	return &Frame{Span{7, Position{History: 1 << 63, Seq: 3, SnapStart: 2, SnapEnd: 5}, PositionAt(1<<63, 9)}, []Change{
		{Key: []byte("k\xff"), Body: body, Xattrs: Xattrs(nil).Append("x", []byte("1")), Collection: a, Partition: 7,
			Seq: 4, SnapStart: 2, SnapEnd: 5, CAS: 1<<64 - 1, Revision: 2, Flags: 0x02000000, Expiry: 99, JSON: true},
		{Key: []byte("gone"), Op: Expiration, Collection: b, Partition: 7, Seq: 9, SnapStart: 5, SnapEnd: 9, CAS: 5},
	}}
}

func assemble(t *testing.T, a *Assembler, messages [][]byte) (frames []*Frame) {
	for _, message := range messages {
		frame, err := a.Add("subject", message)
		require.NoError(t, err)
		if frame != nil {
			frames = append(frames, frame)
		}
	}
	return frames
}

// Logs on disk hold these bytes, so every later version must read them.
const storedFrameV1 = "01070000000000000080030102090000000102070801620173016115000162085f64656661756c74085f64656661756c74028000040201ffffffffffffffff028080801063026bff080000000478003100027b7d0201090400050000000000000000000004676f6e650000"

func TestVersionOneFramesStayReadable(t *testing.T) {
	stored, err := hex.DecodeString(storedFrameV1)
	require.NoError(t, err)
	assert.Equal(t, []*Frame{sampleFrame([]byte("{}"))}, assemble(t, &Assembler{}, [][]byte{stored}))
}

// A journal's logs hold these.
const storedFrameV2 = "020201000000000000000808010305015e0808010406023e6b000101070801700173017401c000090900040700000000000000010000016b00027b7d"

func TestOnlyAJournalsFramesNeedVersionTwo(t *testing.T) {
	assert.Equal(t, storedFrameV1, hex.EncodeToString(sampleFrame([]byte("{}")).Encode(1000)[0]))
	from := Position{History: JournalHistory, Seq: 8, SnapEnd: 9, Ordinal: 3, Copy: CopyStart, Count: 5}
	to := Position{History: JournalHistory, Seq: 8, SnapEnd: 9, Ordinal: 4, Copy: CopiedUpTo([]byte("k")), Count: 6}
	frame := &Frame{Span{2, from, to}, []Change{{Key: []byte("k"), Body: []byte("{}"), Collection: &Collection{NewKeyspace("p", "s", "t"), 8},
		Partition: 2, Seq: 9, SnapEnd: 9, Ordinal: 4, CAS: 7, Revision: 1, JSON: true, Copied: true}}}
	assert.Equal(t, storedFrameV2, hex.EncodeToString(frame.Encode(1000)[0]))
	assert.Equal(t, []*Frame{frame}, assemble(t, &Assembler{}, frame.Encode(1000)))
}

func TestFramesSurviveEverySplit(t *testing.T) {
	frame := sampleFrame(bytes.Repeat([]byte("0123456789"), 100))
	for limit := maxPartHeader + 1; limit < 1300; limit += 7 {
		messages := frame.Encode(limit)
		for i, message := range messages {
			require.LessOrEqual(t, len(message), limit)
			part, err := DecodePart(message)
			require.NoError(t, err)
			require.Equal(t, i == len(messages)-1, part.Reached() == frame.To)
		}
		require.Equal(t, []*Frame{frame}, assemble(t, &Assembler{}, messages))
	}
}

func TestAnAbandonedFrameGivesWayAndAHeadlessOneIsAGap(t *testing.T) {
	frame := sampleFrame(make([]byte, 1000))
	parts := frame.Encode(400)
	require.Greater(t, len(parts), 2)
	assert.Equal(t, []*Frame{frame}, assemble(t, &Assembler{}, append(parts[:2:2], parts...)))
	assert.Equal(t, []*Frame{{Span: Span{7, frame.To, frame.To}}}, assemble(t, &Assembler{}, parts[1:]))
}

func TestDamagedAndNewerFormatsAreRefused(t *testing.T) {
	whole := sampleFrame([]byte("{}")).Encode(1 << 20)[0]
	for size := range whole {
		_, err := new(Assembler).Add("subject", whole[:size])
		require.ErrorIs(t, err, ErrDamagedFrame, "cut to %d bytes", size)
	}
	whole[0] = FrameVersion + 1
	_, err := DecodePart(whole)
	assert.ErrorContains(t, err, "format version 3")
	_, err = DecodeRecord[Floor]([]byte(`{"version":2,"record":{}}`))
	assert.ErrorContains(t, err, "format version 2")
}

func FuzzAssembler(f *testing.F) {
	f.Add(sampleFrame([]byte("{}")).Encode(1 << 20)[0])
	f.Add([]byte("\x01000000000000000\x01\x020"))
	f.Fuzz(func(t *testing.T, message []byte) {
		if frame, err := new(Assembler).Add("subject", message); err == nil && frame != nil {
			// A gap's changes are nil, and those of a decoded frame never are.
			frame.Changes = append([]Change{}, frame.Changes...)
			require.Equal(t, []*Frame{frame}, assemble(t, &Assembler{}, frame.Encode(1<<30)), "what decodes must round-trip")
		}
	})
}
