package holdback

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"millrace/internal/script"
	"millrace/internal/store"
	"millrace/internal/webcall"
	"millrace/schema"
)

// Kind is what an Effect does.
type Kind string

// The kinds of effect.
const (
	Write Kind = "write"
	Call  Kind = "curl"
	Query Kind = "query"
	Log   Kind = "log"

	NewTimer       Kind = "createTimer"
	CancelledTimer Kind = "cancelTimer"
)

// Effect is something that a handler would have done. Its receiver may keep it.
type Effect struct {
	Kind Kind
	// Action is a write's accessor or a call's method.
	Action string
	// Target is a write's keyspace, or a call's URL without its credentials and query.
	Target string
	// Params is that query, which may hold a secret of the definition's.
	Params string
	// Key is a document's, or a timer's reference.
	Key string
	// Body is the document, the edits as JSON, the request's body, the statement, the log line or a timer's context.
	Body   []byte
	Expiry uint32
	// Callback and Due are a timer's. Due is in Unix milliseconds.
	Callback string
	Due      *int64
	// Dropped is a write-back that the guard would drop.
	Dropped bool
}

// Curl returns a host that makes no curl calls, and answers each with an empty 200.
func Curl(host script.Host, record func(Effect)) script.Host { return &withoutCurl{host, record} }

// Everything is Curl for every effect. The host's documents and queries must be those of a Store.
func Everything(host script.Host, record func(Effect)) script.Host {
	return &withoutEffects{withoutCurl{host, record}}
}

type withoutCurl struct {
	script.Host
	record func(Effect)
}

func (h *withoutCurl) Curl(_ context.Context, _ int, request *webcall.Request) (*webcall.Response, error) {
	target := url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}
	h.record(Effect{Kind: Call, Action: request.Method, Target: target.String(), Params: request.URL.RawQuery, Body: bytes.Clone(request.Body)})
	return &webcall.Response{Status: http.StatusOK, Header: http.Header{}}, nil
}

type withoutEffects struct{ withoutCurl }

func (h *withoutEffects) Log(text []byte) { h.record(Effect{Kind: Log, Body: bytes.Clone(text)}) }

func (h *withoutEffects) Query(ctx context.Context, q *store.Query) (store.Rows, error) {
	if q.MayWrite {
		h.record(Effect{Kind: Query, Action: string(q.Service), Body: []byte(q.Text)})
	}
	return h.Host.Query(ctx, q)
}

func (h *withoutEffects) CreateTimer(timer *schema.Timer) error {
	err := h.Host.CreateTimer(timer)
	if err == nil {
		h.record(Effect{Kind: NewTimer, Callback: timer.Callback, Due: new(timer.Due), Key: strings.Clone(timer.Reference), Body: timer.Context})
	}
	return err
}

func (h *withoutEffects) CancelTimer(callback, reference string) (bool, error) {
	cancelled, err := h.Host.CancelTimer(callback, reference)
	if cancelled {
		h.record(Effect{Kind: CancelledTimer, Callback: callback, Key: strings.Clone(reference)})
	}
	return cancelled, err
}

var (
	writeNames = [...]string{store.Upsert: "upsert", store.Insert: "insert", store.Replace: "replace", store.Delete: "delete",
		store.Touch: "touch", store.Mutate: "mutateIn", store.Increment: "increment", store.Decrement: "decrement"}
	editNames = [...]string{store.InsertPath: "insert", store.UpsertPath: "upsert", store.ReplacePath: "replace", store.RemovePath: "remove",
		store.ArrayAppend: "arrayAppend", store.ArrayPrepend: "arrayPrepend", store.ArrayInsert: "arrayInsert", store.ArrayAddUnique: "arrayAddUnique"}
)

// Write records only what the store would accept.
func (h *withoutEffects) Write(at script.Address, w script.Write) (uint64, error) {
	w.Unheeded = false
	cas, err := h.Host.Write(at, w)
	if err != nil {
		return cas, err
	}
	// A write that never reached the Store has no CAS of its making.
	effect := Effect{Kind: Write, Action: writeNames[w.Op], Target: at.Keyspace.String(), Key: strings.Clone(at.Key),
		Body: bytes.Clone(w.Body), Expiry: w.Expiry, Dropped: cas < firstVersion}
	if w.Op == store.Mutate {
		effect.Body = describeEdits(w.Edits)
	}
	h.record(effect)
	return cas, nil
}

func describeEdits(edits []store.Edit) []byte {
	type spec struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		Xattr bool            `json:"xattr,omitempty"`
		Value json.RawMessage `json:"value,omitempty"`
	}
	specs := make([]spec, len(edits))
	for i, edit := range edits {
		specs[i] = spec{editNames[edit.Op], edit.Path.Text, edit.Path.Xattr, edit.Value}
	}
	text, _ := json.Marshal(specs) // The store has accepted each value as JSON.
	return text
}
