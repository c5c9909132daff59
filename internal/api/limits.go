package api

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"millrace/internal/api/wire"
)

const (
	// maxSmallBytes limits the body of a route that takes a few fields at most.
	maxSmallBytes = 64 << 10
	// streamed is the limit of a body that is never held whole.
	streamed = -1
	// bodyBudget is for the bodies of all requests together. A streamed one counts as streamShare.
	bodyBudget, streamShare = 512 << 20, 8 << 20
	// bodyPatience is how long a body that is not streamed may take to arrive.
	bodyPatience = 2 * time.Minute

	maxNesting     = 256
	maxValues      = 500_000
	maxDefinitions = 5000
)

var errNoRoom = wire.Errorf(wire.Busy, "the server holds as many requests' bodies as it can: try again")

// limitBodyTime does nothing on a connection that has no deadlines. net/http lifts the deadline at the body's end.
func limitBodyTime(w http.ResponseWriter, r *http.Request, deadline time.Time) {
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(deadline)
	}
}

// limited holds a body to the endpoint's size, and that of a caller who has signed in to the budget too.
func (s *server) limited(e endpoint, next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		switch {
		case e.maxBody == streamed:
			if !s.bodies.TryAcquire(streamShare) {
				return errNoRoom
			}
			defer s.bodies.Release(streamShare)
			limitBodyTime(w, r, time.Time{})
		case r.ContentLength > e.maxBody:
			return explainRead(&http.MaxBytesError{Limit: e.maxBody})
		case r.Body != nil:
			r = r.WithContext(r.Context())
			if r.Body = http.MaxBytesReader(w, r.Body, e.maxBody); e.need != nil {
				body := &budgetedBody{ReadCloser: r.Body, budget: s.bodies}
				defer func() { s.bodies.Release(body.held) }()
				r.Body = body
			}
		}
		return next(w, r)
	}
}

// budgetedBody pays for bytes as they arrive, so that a stated length alone holds nothing.
type budgetedBody struct {
	io.ReadCloser
	budget *semaphore.Weighted
	held   int64
}

func (b *budgetedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if !b.budget.TryAcquire(int64(n)) {
		return 0, errNoRoom
	}
	b.held += int64(n)
	return n, err
}

func explainRead(err error) error {
	limit, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil:
		return nil
	case tooLarge:
		return wire.Errorf(wire.RequestTooLarge, "the request's body is larger than %s", humanize.IBytes(uint64(limit.Limit)))
	case errors.Is(err, errNoRoom):
		return errNoRoom
	case errors.Is(err, os.ErrDeadlineExceeded):
		return wire.Errorf(wire.UnreadableRequest, "the request's body did not arrive within %s", bodyPatience)
	}
	return wire.Errorf(wire.UnreadableRequest, "cannot read the request: %v", err)
}

// checkShape refuses JSON that would cost far more than its size once decoded. It leaves syntax to the decoder.
func checkShape(text []byte, maxAtTop int) error {
	depth, values, atTop, quoted := 0, 1, 1, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[' || c == '{':
			depth, values = depth+1, values+1
		case c == ']' || c == '}':
			depth--
		case c == ',':
			if values++; depth == 1 {
				atTop++
			}
		}
		switch {
		case depth > maxNesting:
			return wire.Errorf(wire.RequestTooLarge, "the request's JSON is nested more than %d deep", maxNesting)
		case values > maxValues:
			return wire.Errorf(wire.RequestTooLarge, "the request's JSON has more than %d values", maxValues)
		case atTop > maxAtTop:
			return wire.Errorf(wire.RequestTooLarge, "the request has more than %d items: send them in parts", maxAtTop)
		}
	}
	return nil
}
