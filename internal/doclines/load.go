package doclines

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"millrace/internal/store"
	"millrace/internal/usertext"
	"millrace/schema"
)

const (
	// maxLineBytes has room for the largest document in base64.
	maxLineBytes = 32 << 20
	// writers is how many writes are in flight. A key always goes to the same
	// writer, which keeps its versions in the input's order.
	writers         = 512
	queuedPerWriter = 16
	queuedBytes     = 2 * maxLineBytes
)

// ErrBadInput marks a fault in the input, as opposed to one in the store.
var ErrBadInput = errors.New("the lines before it were loaded")

// Writer is the part of a collection that a load needs.
type Writer interface {
	Write(ctx context.Context, w store.Write) (cas uint64, err error)
}

type numberedWrite struct {
	store.Write
	line int
}

// Load stores every line of input, which may be gzipped, and returns how many
// there were. It stops at the first error, which names the line.
func Load(ctx context.Context, into Writer, input io.Reader) (int, error) {
	group, ctx := errgroup.WithContext(ctx)
	room := semaphore.NewWeighted(queuedBytes)
	queues := make([]chan numberedWrite, writers)
	for i := range queues {
		queues[i] = make(chan numberedWrite, queuedPerWriter)
		group.Go(func() error {
			for queued := range queues[i] {
				if _, err := into.Write(ctx, queued.Write); err != nil {
					return fmt.Errorf("line %d: %w", queued.line, err)
				}
				room.Release(int64(len(queued.Body)))
			}
			return nil
		})
	}

	count, seed := 0, maphash.MakeSeed()
	readErr := read(input, func(next numberedWrite) error {
		if err := room.Acquire(ctx, int64(len(next.Body))); err != nil {
			return err
		}
		select {
		case queues[maphash.Bytes(seed, next.Key)%writers] <- next:
			count++
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	for _, queue := range queues {
		close(queue)
	}
	return count, cmp.Or(group.Wait(), readErr)
}

func read(input io.Reader, visit func(numberedWrite) error) error {
	number := 1
	bad := func(err error) error { return fmt.Errorf("line %d: %w (%w)", number, err, ErrBadInput) }
	text, err := unzipped(input)
	if err != nil {
		return bad(err)
	}
	lines := bufio.NewScanner(usertext.NewReader(text))
	lines.Buffer(make([]byte, 256<<10), maxLineBytes)
	lines.Split(schema.SplitLines())
	for ; lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		write, err := Parse(lines.Bytes())
		if err != nil {
			// Input that broke off explains a broken last line.
			return bad(cmp.Or(lines.Err(), err))
		}
		if err := visit(numberedWrite{write, number}); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return bad(store.ErrTooLarge)
	} else if lines.Err() != nil {
		return bad(lines.Err())
	}
	return nil
}

func unzipped(input io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(input, 256<<10)
	start, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(start) == "\x1f\x8b" {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}
