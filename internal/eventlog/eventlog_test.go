package eventlog

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker/brokertest"
	"millrace/schema"
)

func newLane(t *testing.T) Stream {
	js := brokertest.New(t)
	lane := Lane(js, schema.Log{ID: "test"}, 0)
	require.NoError(t, lane.Create(t.Context()))
	return lane
}

func frameAt(seq uint64, size int) *schema.Frame {
	return &schema.Frame{
		Span:    schema.Span{From: schema.PositionAt(1, seq-1), To: schema.PositionAt(1, seq)},
		Changes: []schema.Change{{Key: []byte("k"), Body: make([]byte, size), Seq: seq, SnapEnd: seq, Collection: &schema.Collection{}}},
	}
}

func fill(t *testing.T, lane Stream, sizes ...int) {
	var after uint64
	for i, size := range sizes {
		var err error
		after, err = lane.Append(t.Context(), frameAt(uint64(i+1), size), after)
		require.NoError(t, err)
	}
}

var errEnough = errors.New("enough")

// read returns the deliveries up to the stream's end.
func read(t *testing.T, r *Reader) (deliveries []Delivery, err error) {
	defer r.Close()
	err = r.Each(t.Context(), func(delivery Delivery) error {
		if deliveries = append(deliveries, delivery); delivery.Seq == delivery.Horizon {
			return errEnough
		}
		return nil
	})
	return deliveries, err
}

func readAfter(t *testing.T, lane Stream, after schema.Place) []Delivery {
	r, err := lane.Read(t.Context(), "test", after)
	require.NoError(t, err)
	deliveries, err := read(t, r)
	require.ErrorIs(t, err, errEnough)
	return deliveries
}

func TestAFrameNeedsItsPredecessor(t *testing.T) {
	lane, ctx := newLane(t), t.Context()
	fill(t, lane, 1, 1)

	_, err := lane.Append(ctx, frameAt(2, 5), 1)
	assert.ErrorIs(t, err, ErrFenced, "a stale producer")
	seq, err := lane.Append(ctx, frameAt(2, 1), 1)
	assert.NoError(t, err, "a repeat after a lost reply")
	assert.EqualValues(t, 2, seq)

	require.NoError(t, lane.Trim(ctx, 2))
	_, err = lane.Append(ctx, frameAt(3, 1), 2)
	assert.NoError(t, err, "a trimmed predecessor")
	heads, err := lane.Heads(ctx)
	require.NoError(t, err)
	assert.Equal(t, map[uint16]Head{0: {Seq: 3, Position: schema.PositionAt(1, 3)}}, heads)
}

func TestAPlaceIsOnlyAHint(t *testing.T) {
	lane := newLane(t)
	fill(t, lane, 1, 1, 1)
	second := readAfter(t, lane, schema.Place{})[1].Place
	assert.Len(t, readAfter(t, lane, second), 1)
	assert.Len(t, readAfter(t, lane, schema.Place{Seq: 9}), 3, "past the end")

	require.NoError(t, lane.Delete(t.Context()))
	require.NoError(t, lane.Create(t.Context()))
	fill(t, lane, 1, 1, 1)
	assert.Len(t, readAfter(t, lane, second), 3, "a reused sequence number")
}

func TestAPlaceNeverFallsInsideAFrame(t *testing.T) {
	lane := newLane(t)
	fill(t, lane, 1, 2<<20)
	var places []uint64
	for _, delivery := range readAfter(t, lane, schema.Place{}) {
		places = append(places, delivery.Place.Seq)
	}
	assert.Equal(t, []uint64{1, 1, 1, 4}, places)
}

func TestATrimUnderAReaderIsAHole(t *testing.T) {
	lane := newLane(t)
	fill(t, lane, 1, 1, 1)
	r, err := lane.Read(t.Context(), "test", schema.Place{})
	require.NoError(t, err)
	require.NoError(t, lane.Trim(t.Context(), 2))
	_, err = read(t, r)
	assert.ErrorIs(t, err, ErrHole)
}
