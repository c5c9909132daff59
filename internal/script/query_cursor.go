package script

import (
	"cmp"
	"errors"
	"io"
	"runtime"
	"slices"
	"weak"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/store"
)

type queryState struct {
	// open are the running invocation's queries, with some that have finished since the last began.
	open []*cursor
	// unseen is the first failure of a write whose handle the script let go of.
	unseen error
}

// cursor is one query. It is finished once rows is nil.
type cursor struct {
	service  store.QueryService
	mayWrite bool
	// frames is the stack of the call.
	frames []goja.StackFrame
	rows   store.Rows
	// waiting have arrived, and end is the error that follows them, once it is known.
	waiting [][]byte
	end     error
	// handle is gone once the script cannot reach the cursor.
	handle weak.Pointer[handle]
}

// handle is what the script's objects hold, and the engine does not.
type handle struct{ *cursor }

// startQuery returns once the query has a row or has ended.
func (e *engine) startQuery(q *store.Query) *cursor {
	e.makeRoomForQuery(q.Service)
	c := &cursor{service: q.Service, mayWrite: q.MayWrite, frames: e.vm.CaptureCallStack(maxStackFrames+1, nil)}
	q.ContextID, q.Timeout = e.program.source.contextID(q.ContextID, c.frames), e.callTimeout()
	rows, err := e.host.Query(e.watch.context(), q)
	e.checkQuery(c, err)
	c.rows, e.queries.open = rows, append(e.queries.open, c)
	if c.fetch(); len(c.waiting) == 0 {
		e.checkQuery(c, c.finish())
	}
	return c
}

// makeRoomForQuery enforces lcb_inst_capacity. As on Couchbase, it collects garbage before it gives up.
func (e *engine) makeRoomForQuery(service store.QueryService) {
	full := func() bool {
		e.queries.open = slices.DeleteFunc(e.queries.open, func(c *cursor) bool { return c.rows == nil })
		return len(e.queries.open) >= int(e.program.function.Settings.Int("lcb_inst_capacity"))
	}
	if !full() {
		return
	}
	runtime.GC()
	for _, c := range e.queries.open {
		if c.handle.Value() == nil {
			e.abandon(c)
		}
	}
	if e.check(e.aborted); full() {
		e.throwQuery(service, "Connection pool maximum capacity reached")
	}
}

func (e *engine) checkQuery(c *cursor, err error) {
	if failure, ok := errors.AsType[*store.QueryError](err); ok {
		e.throwQuery(c.service, failure.Message)
	}
	e.check(err)
}

func (c *cursor) fetch() {
	for len(c.waiting) == 0 && c.end == nil {
		c.waiting, c.end = c.rows.Next()
	}
}

// finish cancels a read, but lets a write run to its end. It returns the query's
// failure, if that is known and this is the first call.
func (c *cursor) finish() (err error) {
	if c.rows == nil {
		return nil
	}
	for c.mayWrite && c.end == nil {
		_, c.end = c.rows.Next()
	}
	if !errors.Is(c.end, io.EOF) {
		err = c.end
	}
	c.rows.Close()
	c.rows, c.waiting, c.end = nil, nil, io.EOF
	return err
}

// nextRow returns nil after the last row.
func (e *engine) nextRow(c *cursor) goja.Value {
	if c.fetch(); len(c.waiting) == 0 {
		e.checkQuery(c, c.finish())
		return nil
	}
	text := c.waiting[0]
	c.waiting[0], c.waiting = nil, c.waiting[1:]
	if len(c.waiting) == 0 && errors.Is(c.end, io.EOF) {
		e.checkQuery(c, c.finish())
	}
	row, err := e.decodeBody(text, true)
	if err != nil {
		e.throwQuery(c.service, "A row of the result is "+err.Error())
	}
	return row
}

// newHandle makes the object that a query returns. All its iterators share the one cursor,
// and have no return method, so that leaving a loop does not close it.
func (e *engine) newHandle(c *cursor) *goja.Object {
	h := &handle{c}
	c.handle = weak.Make(h)
	next := func(goja.FunctionCall) goja.Value {
		row, result := e.nextRow(h.cursor), e.vm.NewObject()
		document.Define(result, "value", cmp.Or(row, goja.Null()))
		document.Define(result, "done", e.vm.ToValue(row == nil))
		return result
	}
	object := e.vm.NewObject()
	document.Must(object.SetSymbol(goja.SymIterator, func(goja.FunctionCall) goja.Value {
		iterator := e.vm.NewObject()
		document.Define(iterator, "next", e.vm.ToValue(next))
		return iterator
	}))
	document.Define(object, "close", e.vm.ToValue(func(goja.FunctionCall) goja.Value {
		if err := h.finish(); h.mayWrite {
			e.checkQuery(h.cursor, err)
		}
		return goja.Undefined()
	}))
	return object
}

// abandon finishes a query for the script, which can no longer catch its failure.
func (e *engine) abandon(c *cursor) {
	err := c.finish()
	if err == nil || !c.mayWrite {
		return
	}
	if failure, ok := errors.AsType[*store.QueryError](err); ok {
		e.host.CountQueryFailure(c.service)
		message := string(queryErrors[c.service]) + ": " + failure.Message
		e.queries.unseen = cmp.Or[error](e.queries.unseen, e.program.source.newException(message, c.frames))
	} else {
		e.aborted = cmp.Or(e.aborted, err)
	}
}

// closeQueries ends an invocation that returned err. It fails one that did
// not, if a write failed without the script hearing of it.
func (e *engine) closeQueries(err error) error {
	if e.queries.open == nil {
		return err
	}
	for _, c := range e.queries.open {
		e.abandon(c)
	}
	err = cmp.Or(err, e.queries.unseen)
	e.queries = queryState{}
	return err
}
