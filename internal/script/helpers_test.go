package script

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/schema"
)

// The bindings of every test function, in order.
var testBindings = []schema.BucketBinding{
	{Alias: "src", Bucket: "b", Access: "rw"},
	{Alias: "dst", Bucket: "b", Scope: "s", Collection: "out", Access: "rw"},
	{Alias: "ro", Bucket: "b", Scope: "s", Collection: "ref", Access: "r"},
	{Alias: "wild", Bucket: "b", Scope: "*", Collection: "*", Access: "rw"},
}

var testCollection = &schema.Collection{Keyspace: schema.NewKeyspace("b", "", ""), ID: 8}

type stored struct {
	body   string
	isJSON bool
}

// memoryHost keeps the documents of all bindings in one map.
type memoryHost struct {
	WebHost
	QueryHost
	TimerHost
	docs map[string]stored
	logs []string
	// calls lists each store call as "verb alias key".
	calls []string
	// before runs ahead of each store call, and fails it with its error.
	before func() error
}

func (h *memoryHost) record(verb string, binding int, key string) error {
	h.calls = append(h.calls, fmt.Sprint(verb, " ", testBindings[binding].Alias, " ", key))
	if h.before != nil {
		return h.before()
	}
	return nil
}

func (h *memoryHost) Read(at Address, _ Read) (store.Document, error) {
	doc, found := h.docs[at.Key]
	return store.Document{Body: []byte(doc.body), JSON: doc.isJSON}, cmp.Or(h.record("get", at.Binding, at.Key), missingUnless(found))
}

// Write knows only upserts and deletes. The rest is tested against the sandbox.
func (h *memoryHost) Write(at Address, w Write) (uint64, error) {
	if w.Op != store.Delete {
		h.docs[at.Key] = stored{string(w.Body), json.Valid(w.Body)}
		return 0, h.record("set", at.Binding, at.Key)
	}
	_, found := h.docs[at.Key]
	delete(h.docs, at.Key)
	return 0, cmp.Or(h.record("delete", at.Binding, at.Key), missingUnless(found))
}

func missingUnless(found bool) error {
	if found {
		return nil
	}
	return NewKVError(store.ErrNotFound)
}

func (*memoryHost) Tally(schema.Counter) {}

func (h *memoryHost) Log(text []byte) { h.logs = append(h.logs, string(text)) }

type option func(*schema.Function)

func setting(name string, value any) option {
	return func(fn *schema.Function) { fn.Settings[name] = value }
}

func headers(lines ...any) option { return setting("handler_headers", lines) }
func footers(lines ...any) option { return setting("handler_footers", lines) }

func constant(alias, literal string) option {
	return func(fn *schema.Function) {
		fn.Config.Constants = append(fn.Config.Constants, schema.ConstantBinding{Alias: alias, Literal: literal})
	}
}

func function(code string, options ...option) *schema.Function {
	fn := &schema.Function{Name: "test", Code: code, Settings: schema.Settings{}}
	fn.Config.Buckets = slices.Clone(testBindings)
	for _, apply := range options {
		apply(fn)
	}
	return fn
}

// updating makes a function's code from the body of its OnUpdate.
func updating(body string) string { return "function OnUpdate(doc, meta) {" + body + "\n}" }

func compile(t testing.TB, code string, options ...option) *Program {
	t.Helper()
	program, err := CompileFor(nil, function(code, options...))
	require.NoError(t, err, code)
	t.Cleanup(program.Close)
	return program
}

func start(t testing.TB, program *Program) (*Runtime, *memoryHost) {
	t.Helper()
	host := &memoryHost{docs: map[string]stored{}}
	runtime, err := program.NewRuntime(host)
	require.NoError(t, err)
	return runtime, host
}

func mutation(body string) *schema.Change {
	return &schema.Change{Key: []byte("k"), Body: []byte(body), JSON: true, Collection: testCollection}
}

// run handles one mutation, which must succeed.
func run(t *testing.T, code, body string, options ...option) *memoryHost {
	t.Helper()
	runtime, host := start(t, compile(t, code, options...))
	require.NoError(t, runtime.Run(mutation(body)))
	return host
}
