package couchbase

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/internal/store/couchbase/cbtest"
	"millrace/schema"
)

const (
	recordedFile     = "testdata/kv_engine.txt"
	recordedEpisodes = 60
)

var (
	record   = flag.Bool("record", false, "rewrite "+recordedFile+" with the named cluster's answers")
	episodes = flag.Int("episodes", 500, "how many documents to compare the named cluster and the sandbox on")
)

func TestAnswersAreThoseRecordedFromCouchbasesEngine(t *testing.T) {
	got := transcribe(t, cbtest.Open(t), 1, recordedEpisodes)
	if *record {
		require.True(t, cbtest.Named(), "the sandbox's own answers would prove nothing")
		require.NoError(t, os.WriteFile(recordedFile, []byte(strings.Join(got, "\n\n")), 0o600))
	}
	want, err := os.ReadFile(recordedFile)
	require.NoError(t, err)
	compareEpisodes(t, strings.Split(string(want), "\n\n"), got)
}

func TestTheSandboxAnswersAsTheClusterDoes(t *testing.T) {
	if !cbtest.Named() {
		t.Skip("there is no cluster to compare the sandbox with")
	}
	compareEpisodes(t, transcribe(t, cbtest.Open(t), 2, *episodes), transcribe(t, cbtest.Sandbox(t), 2, *episodes))
}

// compareEpisodes shows each episode up to its first difference.
func compareEpisodes(t *testing.T, want, got []string) {
	require.Len(t, got, len(want))
	for i := range want {
		wantLines, gotLines := strings.Split(want[i]+"\nnothing more", "\n"), strings.Split(got[i]+"\nnothing more", "\n")
		for n, line := range wantLines {
			if other := gotLines[n]; line != other {
				t.Errorf("after\n%s\nwant %s\ngot  %s", strings.Join(wantLines[:n], "\n"), line, other)
				break
			}
		}
	}
}

// changes keeps each key's newest change.
type changes struct {
	keys
	newest sync.Map
}

func (c *changes) Change(change *schema.Change, _ schema.Position) {
	c.newest.Store(string(change.Key), *change)
}

func (c *changes) of(key string) (schema.Change, bool) {
	found, ok := c.newest.Load(key)
	change, _ := found.(schema.Change)
	return change, ok
}

func openOn(t *testing.T, server *cbtest.Server) store.Store {
	s := Open([]Cluster{{URL: server.URL, User: server.User, Password: server.Password}})
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// streamAll reads each partition from the start: to the seqno in ends, or with nil until the test ends.
func streamAll(t *testing.T, source store.Source, ends []uint64) *changes {
	feed, err := source.OpenFeed(t.Context())
	require.NoError(t, err)
	var streaming sync.WaitGroup
	t.Cleanup(func() {
		streaming.Wait()
		assert.NoError(t, feed.Close())
	})
	sink := &changes{}
	for partition := range source.Partitions() {
		end := store.Endless
		if ends != nil {
			end = ends[partition]
		}
		streaming.Go(func() {
			if err := feed.Stream(t.Context(), uint16(partition), schema.Position{}, end, sink); !errors.Is(err, context.Canceled) {
				assert.NoError(t, err)
			}
		})
	}
	if ends != nil {
		streaming.Wait()
	}
	return sink
}

// transcribe returns, for each of count documents, random requests with their replies and DCP events.
func transcribe(t *testing.T, server *cbtest.Server, seed uint64, count int) (texts []string) {
	s, keyspace := openOn(t, server), server.NewScope().Create("c")
	documents, err := s.Documents(t.Context(), keyspace)
	require.NoError(t, err)
	source, err := s.Source(t.Context(), keyspace)
	require.NoError(t, err)
	live := streamAll(t, source, nil)
	var all []*episode
	for i := range count {
		e := &episode{T: t, documents: documents, live: live, key: fmt.Sprint("doc", i),
			prepares: map[uint64]uint64{}, random: dice{rand.New(rand.NewPCG(seed, uint64(i)))}}
		e.run()
		all = append(all, e)
	}
	ends, err := source.LastChanges(t.Context())
	require.NoError(t, err)
	backfill := streamAll(t, source, ends)
	for _, e := range all {
		if change, ok := backfill.of(e.key); ok {
			e.say("backfill %s", describe(&change))
		}
		texts = append(texts, strings.TrimSpace(e.text.String()))
	}
	return texts
}

// episode is the life of one document.
type episode struct {
	*testing.T
	documents store.Documents
	live      *changes
	key       string
	random    dice
	// versions are those that DCP has shown, oldest first.
	versions []schema.Change
	// prepares has, by CAS, the seqno in a durable write's marker. Couchbase gives that of its prepare, which the sandbox has not.
	prepares map[uint64]uint64
	text     strings.Builder
}

// say puts versions' numbers in place of their CAS values and seqnos, which no two servers share.
func (e *episode) say(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	for i, version := range e.versions {
		rename := func(number uint64, name string) {
			line = strings.ReplaceAll(line, fmt.Sprintf("0x%016x", number), fmt.Sprint(name, i+1))
		}
		rename(version.CAS, "cas")
		rename(bits.ReverseBytes64(version.CAS), "sac")
		rename(version.Seq, "seq")
		if prepare, ok := e.prepares[version.CAS]; ok {
			rename(prepare, "seq")
		}
	}
	e.text.WriteString(line + "\n")
}

func (e *episode) run() {
	e.say("# %s", e.key)
	for step := range 8 {
		switch roll := e.random.IntN(10); {
		case roll < 7 || step == 0:
			e.write(step == 0)
		case roll == 7:
			found, err := e.documents.Get(e.Context(), []byte(e.key))
			e.say("get: %s", outcome(err, "%#q json=%t 0x%016x", found.Body, found.JSON, found.CAS))
		case roll == 8:
			paths := e.random.paths()
			found, err := e.documents.Lookup(e.Context(), []byte(e.key), paths)
			for i := range found.Values {
				if paths[i].Xattr {
					found.Values[i] = sortFields(found.Values[i])
				}
			}
			e.say("lookup %v: %s", paths, outcome(err, "%#q %#q json=%t expiry=%d 0x%016x", found.Body, found.Values, found.JSON, found.Expiry, found.CAS))
		default:
			current, err := e.documents.Current(e.Context(), []byte(e.key))
			e.say("current: %s", outcome(err, "%s", describe(cmp.Or(current, &schema.Change{}))))
		}
	}
}

func (e *episode) write(first bool) {
	var newest uint64
	if len(e.versions) > 0 {
		newest = e.versions[len(e.versions)-1].CAS
	}
	w, request := e.random.write(first, newest)
	w.Key, w.Count = []byte(e.key), new(int64)
	cas, err := e.documents.Write(e.Context(), w)
	if err != nil || cas == newest {
		e.say("%s: %s", request, outcome(err, "unchanged"))
		return
	}
	var change schema.Change
	for deadline := cbtest.Deadline(); change.CAS != cas; time.Sleep(100 * time.Microsecond) {
		require.True(e, time.Now().Before(deadline), "no DCP event for %s after\n%s", request, &e.text)
		change, _ = e.live.of(e.key)
	}
	// A new document's revision depends on what else its vBucket has deleted, and on when that was persisted.
	if last := len(e.versions) - 1; last >= 0 && e.versions[last].Op == schema.Mutation {
		request += fmt.Sprintf(" revision%+d", int64(change.Revision-e.versions[last].Revision))
	}
	e.versions = append(e.versions, change)
	if w.Durability != store.NotDurable && w.Mark != nil {
		e.prepares[cas] = schema.ParseMarker(change.Xattrs.Get(schema.MarkerXattr)).Seq
	}
	if w.Op.Counts() {
		request += fmt.Sprint(" to ", *w.Count)
	}
	e.say("%s: %s", request, describe(&change))
}

func outcome(err error, format string, args ...any) string {
	if refusal, ok := errors.AsType[*store.Refusal](err); ok {
		return refusal.Name
	} else if err != nil {
		return err.Error()
	}
	return fmt.Sprintf(format, args...)
}

// sortFields is for xattrs, whose fields Couchbase 7.6 may reorder.
func sortFields(text []byte) []byte {
	var value any
	if json.Unmarshal(text, &value) == nil {
		text, _ = json.Marshal(value) // It has just been read.
	}
	return text
}

// describe sorts the xattrs, whose order means nothing.
func describe(c *schema.Change) string {
	var xattrs []string
	for name, value := range c.Xattrs.All() {
		xattrs = append(xattrs, fmt.Sprintf("%s=%s", name, sortFields(value)))
	}
	slices.Sort(xattrs)
	op := map[schema.Op]string{schema.Mutation: "mutation", schema.Deletion: "deletion", schema.Expiration: "expiration"}[c.Op]
	return fmt.Sprintf("%s 0x%016x 0x%016x flags=%#x expiry=%d json=%t %#q %s", op, c.CAS, c.Seq, c.Flags, c.Expiry, c.JSON, c.Body, xattrs)
}
