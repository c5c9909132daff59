package faulttest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sound is a history without faults. Each key is written at 100, 200 and 300, and handled 10 ms later.
func sound() *History {
	waits := []Span{{250, 260}, {5000, 5010}}
	h := &History{Keys: map[string]*Story{}, Waits: map[string][]Span{mirror: waits, enrich: waits}}
	for key, writes := range map[string][]Write{
		mirrored: {{Document: Document{Fail: true}}, {}, {}},
		enriched: {{}, {}, {}},
		timed:    {{Document: Document{Delay: 1000}}, {Delete: true}, {Document: Document{Delay: 1000}}},
	} {
		s, held := h.story(key), 0
		for i, w := range writes {
			at := Time(100 * (i + 1))
			w.Version, w.Span, w.Found, w.CAS = i+1, Span{at, at + 1}, held, fmt.Sprint(i+1)
			s.Writes, held = append(s.Writes, w), w.held()
			s.Runs = append(s.Runs, &Run{Span: Span{at + 10, at + 20}, ID: w.CAS, Document: w.Document, Delete: w.Delete, CAS: w.CAS, Cancelled: w.Delete})
		}
		s.Final.Version = held
	}
	h.Keys[mirrored].Copy.Version, h.Keys[mirrored].Letters = 3, []int{1}
	h.Keys[enriched].Final.Enriched = 3
	h.Keys[timed].Firings = []Firing{{1310, "3"}}
	return h
}

type doctor func(*Story, *History)

func again(version int, at Time) doctor {
	return func(s *Story, _ *History) {
		s.Runs = append(s.Runs, &Run{Span: Span{at, at + 5}, Document: s.Writes[version-1].Document})
	}
}

func fault(effect Effect, began, ended Time) doctor {
	return func(_ *Story, h *History) {
		h.Faults = append(h.Faults, &Fault{Span: Span{began, ended}, Since: began, Effect: effect})
	}
}

func story(edit func(*Story)) doctor { return func(s *Story, _ *History) { edit(s) } }

func TestTheCheckerOnDoctoredHistories(t *testing.T) {
	require.Empty(t, sound().Check())
	skip := func(i int) doctor { return story(func(s *Story) { s.Runs = slices.Delete(s.Runs, i, i+1) }) }
	unfinished := func(i int) doctor { return story(func(s *Story) { s.Runs[i].Ended = 0 }) }
	overlap := story(func(s *Story) { s.Runs[0].Ended = 215 })
	ownWrite := story(func(s *Story) { s.Runs[len(s.Runs)-1].Enriched = 3 })
	staleCopy := story(func(s *Story) { s.Copy.Version = 1 })
	noLetter := story(func(s *Story) { s.Letters = nil })
	lostV3 := story(func(s *Story) { s.Writes[2].Lost, s.Final.Version = 400, 2 })
	healed := story(func(s *Story) { s.Copy.Version = 2 })
	firesAgain := story(func(s *Story) { s.Firings = append(s.Firings, Firing{4000, "3"}) })
	elsewhere := func(_ *Story, h *History) { h.Faults[0].Affects = func(string) bool { return false } }

	for _, c := range []struct {
		name, key string
		// broken is the promise, or 0 for none.
		broken int
		edits  []doctor
	}{
		{"a replaced version is left out", enriched, 0, []doctor{skip(0)}},
		{"the last version is skipped", enriched, 1, []doctor{skip(2)}},
		{"a wait passes a version that is replaced only later", enriched, 1, []doctor{skip(1)}},
		{"a killed run is not repeated", mirrored, 1, []doctor{unfinished(2), fault(KillsWorkers, 315, 316)}},
		{"the mirror is stale", mirrored, 1, []doctor{staleCopy}},
		{"a killed worker's write lands late", mirrored, 1, []doctor{staleCopy, unfinished(0), fault(KillsWorkers, 115, 900)}},
		{"a frozen worker's write lands late", mirrored, 0, []doctor{staleCopy, unfinished(0), fault(FreezesWorkers, 115, 900)}},
		{"a failover is not repaired", mirrored, 1, []doctor{lostV3, fault(RewindsSource, 400, 401)}},
		{"a failover is repaired", mirrored, 0, []doctor{lostV3, fault(RewindsSource, 400, 401), again(2, 500), healed}},
		{"a power cut erases what a repair needs", mirrored, 0, []doctor{lostV3, fault(RewindsSource, 400, 401), fault(RewindsNATS, 290, 390)}},

		{"a repeat without a fault", mirrored, 2, []doctor{again(3, 400)}},
		{"a repeat after a kill", mirrored, 0, []doctor{again(3, 400), fault(KillsWorkers, 350, 351)}},
		{"two repeats after one kill", mirrored, 2, []doctor{again(3, 400), again(3, 500), fault(KillsWorkers, 350, 351)}},
		{"a repeat after a producer's fault", mirrored, 2, []doctor{again(3, 400), fault(BreaksFeed, 350, 351)}},
		{"a repeat after another vBucket's failover", mirrored, 2, []doctor{again(3, 400), fault(RewindsSource, 350, 351), elsewhere}},
		{"a repeat of what a wait had confirmed", mirrored, 2, []doctor{again(2, 400), again(3, 410), fault(KillsWorkers, 350, 351)}},
		{"two runs at once", mirrored, 2, []doctor{overlap, fault(FreezesWorkers, 150, 900)}},
		{"two runs at once after a brief power cut", mirrored, 0, []doctor{overlap, fault(RewindsNATS, 150, 160)}},
		{"two runs at once after a long power cut", mirrored, 2, []doctor{overlap, fault(RewindsNATS, -5000, 160)}},
		{"a run is abandoned without a fault", enriched, 2, []doctor{unfinished(0)}},

		{"the application finds an old version", enriched, 3, []doctor{story(func(s *Story) { s.Writes[2].Found = 1 })}},
		{"an old version is left", enriched, 3, []doctor{story(func(s *Story) { s.Final = Document{Version: 2, Enriched: 2} })}},
		{"the last write-back is dropped", enriched, 3, []doctor{story(func(s *Story) { s.Final.Enriched = 0 })}},
		{"a write-back runs", enriched, 3, []doctor{again(3, 400), ownWrite}},
		{"a write-back runs after its feed broke", enriched, 0, []doctor{again(3, 400), ownWrite, fault(BreaksFeed, 305, 350)}},

		{"a failure is not kept", mirrored, 4, []doctor{noLetter}},
		{"a failure is not kept, and a kill comes after its checkpoint", mirrored, 4, []doctor{noLetter, fault(KillsWorkers, 350, 351)}},
		{"a failure is replaced before it runs again", mirrored, 0, []doctor{noLetter, fault(KillsWorkers, 121, 122)}},
		{"a success has a dead letter", mirrored, 4, []doctor{story(func(s *Story) { s.Letters = []int{1, 2} })}},

		{"a timer never fires", timed, 5, []doctor{story(func(s *Story) { s.Firings = nil }), fault(KillsWorkers, 1300, 1320)}},
		{"a timer is early", timed, 5, []doctor{story(func(s *Story) { s.Firings[0].At-- })}},
		{"a cancelled timer fires", timed, 5, []doctor{story(func(s *Story) { s.Firings = append(s.Firings, Firing{1110, "1"}) })}},
		{"a timer fires twice without a fault", timed, 5, []doctor{firesAgain}},
		{"a timer fires twice after a kill", timed, 0, []doctor{firesAgain, fault(KillsWorkers, 1320, 1321)}},
	} {
		h := sound()
		for _, edit := range c.edits {
			edit(h.Keys[c.key], h)
		}
		violations := h.Check()
		assert.Equal(t, c.broken != 0, len(violations) > 0, "%s: %v", c.name, violations)
		for _, v := range violations {
			assert.Equal(t, c.broken, v.Promise, "%s: %v", c.name, v)
		}
	}
}

func TestDeletionsWithoutACASAreTakenInOrder(t *testing.T) {
	h := sound()
	s := h.Keys[timed]
	s.Writes[1].CAS = ""
	s.Runs[1].CAS = "unknown"
	assert.Empty(t, h.Check())
	assert.Equal(t, 2, s.Runs[1].Version)
}
