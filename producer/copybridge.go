package producer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"millrace/internal/eventlog"
	"millrace/internal/position"
	"millrace/schema"
)

// copying returns a position of a copy. It is within a snapshot that began at 0, so nobody takes it for having caught up.
func copying(at schema.Position, mark schema.CopyMark) schema.Position {
	return schema.Position{History: at.History, Seq: at.Seq, SnapEnd: at.Seq + 1, Ordinal: at.Ordinal, Copy: mark}
}

// bridge takes a lane to just below the snapshot, whose documents are like the changes of one more transaction.
func (c *copier) bridge(ctx context.Context, l *copyLane) error {
	end := copying(schema.PositionAt(l.at.History, c.snapshot.Seq()-1), cmp.Or(l.at.Copy, schema.CopyStart))
	if l.at.Seq > 0 {
		if err := c.forwardLog(ctx, l, end); err != nil {
			return err
		}
	}
	l.at = end
	l.writer.Advance(end, true)
	return nil
}

var errBridged = errors.New("the log has reached the snapshot")

func (c *copier) forwardLog(ctx context.Context, l *copyLane, end schema.Position) error {
	stream := eventlog.Lane(c.JetStream, c.log, l.request.Lane)
	place, err := stream.LastUpTo(ctx, l.at)
	if err != nil {
		return err
	}
	reader, err := stream.Read(ctx, "copy-"+l.request.Deployment, place)
	if err != nil {
		return err
	}
	defer reader.Close()
	// The log gets there unasked too, only later.
	_ = c.JetStream.Conn().Publish(schema.AdvanceSubject(c.log.ID), nil)
	err = reader.Each(ctx, func(delivery eventlog.Delivery) error {
		frame := delivery.Frame
		if frame == nil || !l.at.Before(frame.To) {
			return nil
		}
		if l.at.Before(frame.From) {
			return c.Catalog.HoldForGap(ctx, c.log, l.request.Deployment)
		}
		changes := slices.DeleteFunc(frame.Changes, func(change schema.Change) bool { return !l.at.Lacks(&change) || end.Lacks(&change) })
		had, err := c.hasHad(ctx, l, changes)
		if err != nil {
			return err
		}
		for i := range changes {
			if change := &changes[i]; had[i] {
				change.SnapStart = 0
				position.Pass(&l.at, change)
				l.writer.gather(change, &l.at)
			}
		}
		if !frame.To.Before(end) {
			return errBridged
		}
		l.at = copying(frame.To, end.Copy)
		l.writer.Advance(l.at, true)
		return reader.Ack(delivery.Seq)
	})
	if errors.Is(err, errBridged) {
		return nil
	}
	return err
}

// hasHad reports for each change whether the lane has had its key. The snapshot will bring the others.
func (c *copier) hasHad(ctx context.Context, l *copyLane, changes []schema.Change) ([]bool, error) {
	last, begun := l.at.Copy.Key()
	replay := l.request.Replaying() && l.request.Replay.CatchUp
	had := slices.Repeat([]bool{replay}, len(changes))
	if replay || !begun || len(changes) == 0 {
		return had, nil
	}
	keys := make([][]byte, len(changes), len(changes)+1)
	for i := range changes {
		keys[i] = changes[i].Key
	}
	c.asking.Lock()
	defer c.asking.Unlock()
	order, err := c.snapshot.Order(ctx, append(keys, last))
	for _, i := range order[:max(slices.Index(order, len(changes)), 0)] {
		had[i] = true
	}
	return had, err
}
