package script

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"millrace/internal/script/debug"
	"millrace/internal/store"
	"millrace/internal/webcall"
	"millrace/schema"
)

// scribe is a host, and stores with a clock that stands still, which notes all that it is asked.
type scribe struct {
	postgres bool
	notes    []string
	timers   []*schema.Timer
}

func (s *scribe) note(what ...any) { s.notes = append(s.notes, fmt.Sprintf("%s", what)) }

func (s *scribe) Now() time.Time                       { return time.Unix(1_900_000_000, 0) }
func (s *scribe) OnPostgres(string) bool               { return s.postgres }
func (s *scribe) Log(text []byte)                      { s.note("log", text) }
func (s *scribe) Tally(schema.Counter)                 {}
func (s *scribe) CountQueryFailure(store.QueryService) {}
func (s *scribe) Next() ([][]byte, error)              { return [][]byte{[]byte(`{"id":1}`)}, io.EOF }
func (s *scribe) Close()                               {}

func (s *scribe) Read(at Address, _ Read) (store.Document, error) {
	s.note("read", at.Key)
	return store.Document{Body: []byte(`{"n":1}`), JSON: true, CAS: 1}, nil
}

func (s *scribe) Write(at Address, w Write) (uint64, error) {
	s.note("write", fmt.Sprint(at, w.Op, w.Expiry), w.Body)
	return 2, nil
}

func (s *scribe) Curl(_ context.Context, _ int, request *webcall.Request) (*webcall.Response, error) {
	s.note(request.Method, request.URL, request.Header, request.Body)
	return &webcall.Response{Status: http.StatusOK}, nil
}

func (s *scribe) Query(_ context.Context, q *store.Query) (store.Rows, error) {
	s.note(q.Text, q.ContextID, q.Named, q.Positional)
	return s, nil
}

func (s *scribe) CreateTimer(timer *schema.Timer) error {
	s.note(timer.Callback, timer.Reference, fmt.Sprint(timer.Due), timer.Context)
	s.timers = append(s.timers, timer)
	return nil
}

func (s *scribe) CancelTimer(callback, reference string) (bool, error) {
	s.note("cancel", callback, reference)
	return true, nil
}

// exampleChanges are an update and a deletion of each document of an example's cases.
func exampleChanges(t *testing.T, casesPath string) (changes []*schema.Change) {
	var file struct {
		Cases []struct {
			Steps []struct {
				Update *struct{ ID, Doc any }
			}
		}
	}
	text, err := os.ReadFile(casesPath)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &file))
	for _, c := range file.Cases {
		for _, step := range c.Steps {
			if step.Update != nil {
				body, err := json.Marshal(step.Update.Doc)
				require.NoError(t, err)
				key := fmt.Append(nil, step.Update.ID)
				changes = append(changes, &schema.Change{Key: key, Body: body, JSON: true, Revision: 1, Collection: testCollection},
					&schema.Change{Key: key, Op: schema.Deletion, Collection: testCollection})
			}
		}
	}
	return changes
}

func TestInstrumentedExamplesBehaveAsTheOriginals(t *testing.T) {
	paths, _ := filepath.Glob("../../examples/*/*.test.yaml")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		stem := strings.TrimSuffix(path, ".test.yaml")
		t.Run(filepath.Base(stem), func(t *testing.T) {
			code, err := os.ReadFile(stem + ".js")
			require.NoError(t, err)
			fn := function("")
			definition, err := os.ReadFile(stem + ".json")
			if err == nil {
				require.NoError(t, json.Unmarshal(definition, fn))
			}
			fn.Code = string(code)
			play := func(debugger *debug.Debugger) []string {
				host := &scribe{postgres: definition == nil || fn.Config.SourceBucket == "postgres"}
				program, err := CompileDebugged(host, fn, debugger)
				require.NoError(t, err)
				defer program.Close()
				runtime, err := program.NewRuntime(host)
				require.NoError(t, err)
				if debugger != nil {
					debugger.Arm(schema.DebugSetup{StopAtStart: true})
				}
				var failures []string
				for _, change := range exampleChanges(t, path) {
					failures = append(failures, fmt.Sprint(runtime.Run(change)))
				}
				for _, timer := range host.timers {
					failures = append(failures, fmt.Sprint(runtime.Run(timer.Firing(testCollection, 0))))
				}
				require.NotEmpty(t, host.notes, failures)
				return append(host.notes, failures...)
			}
			stops := 0
			assert.Equal(t, play(nil), play(prying(t, &stops)))
			assert.Positive(t, stops)
		})
	}
}
