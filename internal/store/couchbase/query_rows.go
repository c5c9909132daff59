package couchbase

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"millrace/internal/store"
)

// batchBytes is about how much of a result is held at a time.
const batchBytes = 16 << 10

var (
	errQueryTimeout = &store.QueryError{Message: "SDK error : LCB_ERR_TIMEOUT (201)"}
	errNotAReply    = errors.New("the reply is not a query's result")
)

// rowReader streams the rows out of a reply, which is one JSON object.
type rowReader struct {
	ctx     context.Context
	cancel  context.CancelFunc
	service store.QueryService
	body    *countingBody
	decoder *json.Decoder
	// fields are those of the reply other than its rows, as far as it has been read.
	fields map[string]json.RawMessage
	// end is what Next returns after the last row.
	end error
}

type countingBody struct {
	io.Closer
	buffered *bufio.Reader
	taken    int64
}

func (b *countingBody) Read(p []byte) (int, error) {
	n, err := b.buffered.Read(p)
	b.taken += int64(n)
	return n, err
}

// readRows reads up to the first row. If the query fails without one, that is the error.
func readRows(ctx context.Context, body io.ReadCloser, service store.QueryService) (*rowReader, error) {
	r := &rowReader{ctx: ctx, service: service, fields: map[string]json.RawMessage{}}
	r.body = &countingBody{Closer: body, buffered: bufio.NewReader(body)}
	r.decoder = json.NewDecoder(r.body)
	if err := r.expect('{'); err != nil {
		r.finish(err)
	} else if inRows, err := r.readFields(); err != nil || !inRows {
		r.finish(err)
	} else {
		r.finishAfterLastRow()
	}
	if r.end != nil && !errors.Is(r.end, io.EOF) {
		return nil, r.end
	}
	return r, nil
}

func (r *rowReader) Next() (rows [][]byte, err error) {
	from := r.decoder.InputOffset()
	for r.end == nil && (len(rows) == 0 || r.hasArrived() && r.decoder.InputOffset()-from < batchBytes) {
		if r.finishAfterLastRow(); r.end != nil {
			break
		}
		var row json.RawMessage
		if err := r.decoder.Decode(&row); err != nil {
			r.finish(err)
			break
		}
		rows = append(rows, row)
	}
	return rows, r.end
}

func (r *rowReader) Close() {
	r.cancel()
	_ = r.body.Close() // Nothing was written to it.
}

// hasArrived reports whether more of the reply is in memory.
func (r *rowReader) hasArrived() bool {
	return r.body.buffered.Buffered() > 0 || r.body.taken > r.decoder.InputOffset()
}

func (r *rowReader) expect(delimiter json.Delim) error {
	token, err := r.decoder.Token()
	if err == nil && token != delimiter {
		return errNotAReply
	}
	return err
}

// readFields stops inside the array of rows, or after the reply's end.
func (r *rowReader) readFields() (inRows bool, err error) {
	for r.decoder.More() {
		token, err := r.decoder.Token()
		if err != nil {
			return false, err
		}
		name, _ := token.(string)
		if name == services[r.service].rowsField {
			if token, err = r.decoder.Token(); token == json.Delim('[') || err != nil {
				return true, err
			}
			continue // Rows may be null.
		}
		var value json.RawMessage
		if err := r.decoder.Decode(&value); err != nil {
			return false, err
		}
		r.fields[name] = value
	}
	return false, r.expect('}')
}

func (r *rowReader) finishAfterLastRow() {
	if r.decoder.More() {
		return
	}
	err := r.expect(']')
	if err == nil {
		_, err = r.readFields()
	}
	r.finish(err)
}

func (r *rowReader) finish(broken error) {
	defer func() { _ = r.body.Close() }()
	if broken != nil {
		r.end = explainBroken(r.ctx, broken)
		return
	}
	// A connection is reused only if its reply was read to the end.
	_, _ = io.CopyN(io.Discard, r.body, batchBytes)
	if r.end = io.EOF; !r.succeeded() {
		text, _ := json.Marshal(r.fields) // They were decoded as JSON.
		r.end = newServiceError(http.StatusOK, text)
	}
}

// succeeded is false for a search that only some of the index answered.
func (r *rowReader) succeeded() bool {
	status := r.fields["status"]
	if r.service != store.Search {
		return string(status) == `"success"`
	}
	var partitions struct{ Failed int }
	return string(status) == `"ok"` || json.Unmarshal(status, &partitions) == nil && partitions.Failed == 0
}

// explainBroken is for a request that may have been sent, and has no whole reply.
func explainBroken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return &store.QueryError{Message: "SDK error : LCB_ERR_NETWORK: " + err.Error()}
}

// serviceError is a failure that the service itself reported.
type serviceError struct {
	store.QueryError
	// code is that of its first error, or 0.
	code int
}

func (e *serviceError) Unwrap() error { return &e.QueryError }

func newServiceError(status int, reply []byte) error {
	var text bytes.Buffer
	if json.Compact(&text, reply) != nil {
		return &store.QueryError{Message: fmt.Sprintf("SDK error : LCB_ERR_HTTP Query error : status %d: %s", status, bytes.TrimSpace(reply))}
	}
	failure := &serviceError{QueryError: store.QueryError{Message: " Query error : " + text.String()}}
	var parsed struct{ Errors []struct{ Code int } }
	if json.Unmarshal(reply, &parsed) == nil && len(parsed.Errors) > 0 {
		failure.code = parsed.Errors[0].Code
	}
	return failure
}
