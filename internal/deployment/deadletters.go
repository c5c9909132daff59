package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"millrace/internal/catalog"
	"millrace/internal/deadletter"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// A lane is given more letters at a time for as long as it answers within quickReply.
	// That bounds how long its live events wait, and what a crash repeats.
	quickReply               = time.Second
	firstChunk, largestChunk = 8, 1024
	chunkBytes               = 2 << 20
	// askAgainAfter is how soon a retry gets over a worker's death.
	askAgainAfter = 2 * time.Second
)

// ErrNotRunning ends a retry whose function has been paused or undeployed.
var ErrNotRunning = errors.New("the function is not running")

// Letters returns the function's dead letters.
func (m *Manager) Letters(record *schema.FunctionRecord) *deadletter.Store {
	return deadletter.Open(m.JetStream, record.ID)
}

// CountDeadLetters is cheap enough for status.
func (m *Manager) CountDeadLetters(ctx context.Context, record *schema.FunctionRecord) (int, error) {
	return m.Letters(record).Count(ctx)
}

// DeadLetters visits the selected letters with their documents, which it fetches one by one.
func (m *Manager) DeadLetters(ctx context.Context, record *schema.FunctionRecord, visit func(*schema.DeadLetter) error, ids ...string) error {
	letters := m.Letters(record)
	return letters.Each(ctx, deadletter.Selector{IDs: ids}, func(summary *deadletter.Letter) error {
		whole, err := letters.Load(ctx, []schema.LetterRef{summary.Ref})
		if len(whole) == 0 {
			return err
		}
		return visit(&whole[0].DeadLetter)
	})
}

// DropDeadLetters returns how many it has removed.
func (m *Manager) DropDeadLetters(ctx context.Context, record *schema.FunctionRecord, selector deadletter.Selector) (int, error) {
	dropped, err := m.Letters(record).Drop(ctx, selector)
	if err == nil && record.Deployment != nil {
		// A full disk can refuse this, and a drop is how to free it.
		if _, err := m.Letters(record).Review(ctx, m.Catalog, record.Deployment.ID); err != nil {
			m.Logger.Warn("updating the warning about dead letters failed", "error", err)
		}
	}
	return dropped, err
}

// due is a letter that has yet to be retried.
type due struct {
	ref  schema.LetterRef
	size int
	cas  uint64
}

// RetryDeadLetters runs the selected letters in their lanes, and waits for them. The counts hold after an error too.
func (m *Manager) RetryDeadLetters(ctx context.Context, record *schema.FunctionRecord, selector deadletter.Selector, force bool) (total schema.RetryCounts, err error) {
	if !record.WantsWorkers() {
		return total, ErrNotRunning
	}
	log := record.Deployment.Log
	lanes := make([][]due, log.Lanes)
	err = m.Letters(record).Each(ctx, selector, func(l *deadletter.Letter) error {
		if lane := log.LaneOf(l.Change.Partition); force || !l.Superseded {
			lanes[lane] = append(lanes[lane], due{l.Ref, l.Size, l.Change.CAS})
		} else {
			total.Superseded++
		}
		return nil
	})
	if err != nil {
		return total, err
	}
	counts := make([]schema.RetryCounts, len(lanes))
	var group errgroup.Group
	for lane, letters := range lanes {
		if force {
			// Several versions of one document may run.
			slices.SortStableFunc(letters, func(a, b due) int { return cmp.Compare(a.cas, b.cas) })
		}
		group.Go(func() error { return m.retryLane(ctx, record, lane, letters, force, &counts[lane]) })
	}
	err = group.Wait()
	for _, count := range counts {
		total.Add(count)
	}
	return total, err
}

func (m *Manager) retryLane(ctx context.Context, record *schema.FunctionRecord, lane int, letters []due, force bool, counts *schema.RetryCounts) error {
	for chunk := firstChunk; len(letters) > 0; {
		request := schema.RetryRequest{ID: rand.Uint64(), Force: force}
		for size := 0; len(request.Letters) < min(chunk, len(letters)) && size < chunkBytes; {
			next := letters[len(request.Letters)]
			request.Letters, size = append(request.Letters, next.ref), size+next.size
		}
		began := time.Now()
		reply, err := m.ask(ctx, record, lane, request)
		if err != nil {
			return err
		}
		if chunk = min(4*chunk, largestChunk); time.Since(began) > quickReply {
			chunk = max(len(request.Letters)/2, firstChunk)
		}
		counts.Add(reply.RetryCounts)
		asked := len(request.Letters)
		left := slices.DeleteFunc(slices.Clone(letters[:asked]), func(d due) bool { return !slices.Contains(reply.Left, d.ref.Seq) })
		letters = letters[asked-len(left):]
		copy(letters, left)
	}
	return nil
}

// ask repeats a request until the lane's owner, whoever that comes to be, has answered.
func (m *Manager) ask(ctx context.Context, record *schema.FunctionRecord, lane int, request schema.RetryRequest) (reply schema.RetryReply, err error) {
	encoded, err := schema.EncodeRecord(request)
	if err != nil {
		return reply, err
	}
	conn := m.JetStream.Conn()
	inbox, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return reply, err
	}
	defer inbox.Unsubscribe() //nolint:errcheck // It fails only with the connection.
	err = tasks.Poll(ctx, func() (bool, error) {
		if err := conn.PublishRequest(schema.RetrySubject(record.Deployment.ID, lane), inbox.Subject, encoded); err != nil {
			return false, err
		}
		patience, cancel := context.WithTimeout(ctx, askAgainAfter)
		defer cancel()
		message, err := inbox.NextMsgWithContext(patience)
		if err == nil {
			reply, err = schema.DecodeRecord[schema.RetryReply](message.Data)
			return true, err
		} else if errors.Is(err, nats.ErrNoResponders) || patience.Err() != nil {
			return false, m.stillRuns(ctx, record)
		}
		return false, fmt.Errorf("ask lane %d to retry: %w", lane, err)
	})
	return reply, err
}

// stillRuns takes a pause for running until it is complete, since a lane may yet answer.
func (m *Manager) stillRuns(ctx context.Context, record *schema.FunctionRecord) error {
	entry, err := m.Catalog.Functions.Get(ctx, catalog.TextKey(record.Function.PrintedName()))
	now := entry.Value
	if err == nil && (now.Deployment == nil || now.Deployment.ID != record.Deployment.ID || now.State == schema.Paused) {
		return ErrNotRunning
	}
	return err
}
