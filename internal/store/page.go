package store

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"millrace/schema"
)

// pagePatience is how long a page goes on looking for documents among tombstones and empty partitions.
const pagePatience = 2 * time.Second

// keyCursor begins a table's cursor, which is then never empty.
const keyCursor = "k"

// ErrBadCursor is a cursor that Page did not give for the keyspace.
var ErrBadCursor = &Refusal{"LCB_ERR_INVALID_ARGUMENT", "the cursor is not one of this keyspace"}

var errPageEnd = errors.New("the page is complete")

// Page is Dump for up to limit documents after a cursor, which is empty at the start and at the end.
// A page may be short without being the last. A document that changes meanwhile may come twice.
func Page(ctx context.Context, s Store, keyspace schema.Keyspace, after string, limit int, visit func(*schema.Change)) (next string, err error) {
	documents, err := s.Documents(ctx, keyspace)
	if err != nil {
		return "", err
	}
	if table, ok := documents.(Table); ok {
		return tablePage(ctx, table, after, limit, visit)
	}
	return feedPage(ctx, s, keyspace, after, limit, visit)
}

func tablePage(ctx context.Context, table Table, after string, limit int, visit func(*schema.Change)) (next string, err error) {
	var key []byte
	if after != "" {
		encoded, ours := strings.CutPrefix(after, keyCursor)
		if key, err = base64.RawURLEncoding.DecodeString(encoded); err != nil || !ours {
			return "", ErrBadCursor
		}
	}
	// One row more shows whether another page follows.
	last, seen := "", 0
	err = table.Page(ctx, key, limit+1, func(row *schema.Change) error {
		if seen++; seen > limit {
			next = last
			return nil
		}
		last = keyCursor + base64.RawURLEncoding.EncodeToString(row.Key)
		visit(row)
		return nil
	})
	return next, err
}

const feedCursor = "%d.%d.%d"

func feedPage(ctx context.Context, s Store, keyspace schema.Keyspace, after string, limit int, visit func(*schema.Change)) (string, error) {
	var partition uint16
	var history, seq uint64
	if after != "" {
		if _, err := fmt.Sscanf(after, feedCursor, &partition, &history, &seq); err != nil {
			return "", ErrBadCursor
		}
	}
	feed, ends, err := openFeedOf(ctx, s, keyspace)
	if err != nil {
		return "", err
	}
	defer feed.Close() //nolint:errcheck // Every stream has ended.

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	p := &pager{ctx: ctx, end: end, room: limit, until: time.Now().Add(pagePatience), at: schema.PositionAt(history, seq)}
	p.live = func(change *schema.Change) {
		p.room--
		visit(change)
	}
	for ; int(partition) < len(ends); partition, p.at = partition+1, (schema.Position{}) {
		if ctx.Err() == nil {
			err = feed.Stream(ctx, partition, p.at, ends[partition], p)
		}
		if errors.Is(context.Cause(ctx), errPageEnd) {
			return fmt.Sprintf(feedCursor, partition, p.at.History, p.at.Seq), nil
		} else if err = errors.Join(err, ctx.Err()); err != nil {
			return "", err
		}
	}
	return "", nil
}

// pager is a Sink that ends its stream at the first change that the page has no room or time for.
type pager struct {
	live  liveDocuments
	ctx   context.Context
	end   context.CancelCauseFunc
	room  int
	until time.Time
	// at is just after the last change taken.
	at schema.Position
}

func (p *pager) Change(change *schema.Change, at schema.Position) {
	if p.room == 0 {
		p.end(errPageEnd)
	}
	if p.ctx.Err() != nil {
		return
	}
	p.live.Change(change, at)
	if p.at = at; time.Now().After(p.until) {
		p.end(errPageEnd)
	}
}

func (*pager) Advance(schema.Position, bool) {}
func (*pager) Branch(schema.Position)        {}
func (*pager) Purged()                       {}
