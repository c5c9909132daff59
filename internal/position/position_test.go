package position_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"millrace/internal/position"
	"millrace/schema"
)

func TestSnapshotStaysOpenAcrossAnotherFeedsShorterOnes(t *testing.T) {
	cursor := position.Cursor{Position: schema.Position{History: 1, Seq: 2, SnapStart: 1, SnapEnd: 5}}
	var wholes []uint64
	for seq := uint64(3); seq <= 6; seq++ {
		frame := schema.Frame{Span: schema.Span{From: schema.PositionAt(1, seq-1), To: schema.PositionAt(1, seq)},
			Changes: []schema.Change{{Seq: seq, SnapStart: seq - 1, SnapEnd: seq}}}
		require.Equal(t, position.Take, cursor.Judge(frame.Span))
		cursor.Take(&frame, func(_ *schema.Change, whole uint64) { wholes = append(wholes, whole) })
		require.Equal(t, seq >= 5, cursor.Complete())
	}
	require.Equal(t, []uint64{1, 1, 1, 5}, wholes)
}

func TestReconcile(t *testing.T) {
	log := schema.FailoverLog{{History: 3, After: 8}, {History: 2, After: 5}, {History: 1}}
	for name, c := range map[string]struct {
		checkpoint, start schema.Position
		rewound           bool
	}{
		"kept":                      {schema.PositionAt(1, 5), schema.PositionAt(3, 5), false},
		"kept, inside a snapshot":   {schema.Position{History: 2, Seq: 7, SnapStart: 6, SnapEnd: 8}, schema.Position{History: 3, Seq: 7, SnapStart: 6, SnapEnd: 8}, false},
		"past the branch":           {schema.PositionAt(1, 7), schema.PositionAt(3, 5), true},
		"its snapshot's end lost":   {schema.Position{History: 1, Seq: 4, SnapStart: 2, SnapEnd: 6}, schema.PositionAt(3, 2), true},
		"on a history that is gone": {schema.PositionAt(9, 4), schema.PositionAt(3, 0), true},
	} {
		t.Run(name, func(t *testing.T) {
			start, rewound := position.Reconcile(c.checkpoint, log)
			require.Equal(t, c.start, start)
			require.Equal(t, c.rewound, rewound)
		})
	}
}
