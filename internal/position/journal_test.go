package position

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"millrace/schema"
)

// A producer that starts again cuts transactions into other frames, and a reader may have stopped anywhere.
func TestAJournalsChangesAreTakenOnceHoweverTheyAreFramed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	start := schema.PositionAt(schema.JournalHistory, 8)
	for range 500 {
		var changes []schema.Change
		for commit := uint64(8); commit < 200; commit += 8 * (1 + random.Uint64N(5)) {
			for ordinal := 1 + random.Uint64N(3); ordinal < 9; ordinal += 1 + random.Uint64N(3) {
				changes = append(changes, schema.Change{Seq: commit + 1, Ordinal: ordinal, SnapStart: commit, SnapEnd: commit + 1})
			}
		}
		cursor, done := Cursor{Position: start, Log: schema.FailoverLog{{History: start.History}}}, random.IntN(len(changes))
		for i := range done {
			Pass(&cursor.Position, &changes[i])
		}
		var taken []schema.Change
		builder, at := NewBuilder(0, start), start
		for i := range changes {
			Pass(&at, &changes[i])
			builder.Add(&changes[i], at)
			if last := i == len(changes)-1; last || random.IntN(3) == 0 {
				if !last {
					builder.Reach(schema.PositionAt(start.History, changes[i+1].Seq-1))
				}
				frame := builder.Seal()
				verdict := cursor.Judge(frame.Span)
				if require.NotEqual(t, Gap, verdict); verdict == Take {
					cursor.Take(&frame, func(change *schema.Change, _ uint64) { taken = append(taken, *change) })
				}
			}
		}
		require.Equal(t, changes[done:], taken)
		further := cursor.Position
		further.Ordinal++
		require.Equal(t, Gap, cursor.Judge(schema.Span{From: further, To: further}))
	}
}
