package deadletter

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func TestAnExportFollowsLettersThatRetriesMove(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	const count = 4 * exportAhead
	var letters []*Letter
	for n := range count {
		letters = append(letters, letter(n, 10, "first"))
	}
	require.NoError(t, s.Add(ctx, letters))

	// Twice, the last letter is replaced by one behind many others, while the export is far from it.
	moving, visits, moves := letters[count-1], 0, 0
	errors := map[string]string{}
	require.NoError(t, s.Export(ctx, func(l *schema.DeadLetter) error {
		if errors[string(l.Change.Key)] = l.Error; visits == 0 || string(l.Change.Key) == "doc1000" && moves == 1 {
			var more []*Letter
			for n := range count {
				more = append(more, letter(1000*(moves+1)+n, 10, "other"))
			}
			again := letter(count-1, 2<<20, "again")
			require.NoError(t, s.Add(ctx, append(more, again)))
			require.NoError(t, s.Remove(ctx, []schema.LetterRef{moving.Ref}))
			moving, moves = again, moves+1
		}
		visits++
		return nil
	}))
	assert.Equal(t, 2, moves)
	assert.Equal(t, "again", errors[string(moving.Change.Key)])
	assert.Len(t, errors, 3*count)
}
