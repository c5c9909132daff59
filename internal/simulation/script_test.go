package simulation

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// script is a world that a test steps by hand. In names, A@2 is key A at seqno 2,
// a star marks the function's own write and a minus a deletion.
type script struct {
	*world
	t *testing.T
}

func newScript(t *testing.T, h *handler, fromNow bool) *script {
	s := &script{newWorld(h, fromNow), t}
	s.trace = &strings.Builder{}
	t.Cleanup(func() {
		if s.killAll(); t.Failed() {
			t.Log(s.trace)
		}
	})
	return s
}

// deployed returns a function that is following the log of an empty source.
func deployed(t *testing.T, h *handler) *script {
	s := newScript(t, h, true)
	s.run()
	return s
}

func allBut(stalled []role) weights {
	each := everyone
	for _, r := range stalled {
		each[r] = 0
	}
	return each
}

// run goes on until nothing can move but the stalled roles.
func (s *script) run(stalled ...role) { s.runToRest(allBut(stalled)) }

// runUntil stops at the step that makes reached true.
func (s *script) runUntil(reached func() bool, stalled ...role) {
	s.t.Helper()
	for !reached() {
		require.True(s.t, s.stepOne(allBut(stalled)), "nothing can move")
	}
}

// written is reached once the source holds seq.
func (s *script) written(seq uint64) func() bool {
	return func() bool { return s.source.high() >= seq }
}

func (s *script) requireRan(want string) {
	s.t.Helper()
	var names []string
	for _, inv := range s.ran {
		names = append(names, inv.String())
	}
	require.Equal(s.t, want, strings.Join(names, " "))
}

// requireEnd lets the world come to rest, which the checker must accept, having run these in all.
func (s *script) requireEnd(ran string) {
	s.t.Helper()
	s.finish()
	require.Empty(s.t, s.failure)
	s.requireRan(ran)
}

func (s *script) tracedSince(offset int, text string) bool {
	return strings.Contains(s.trace.String()[offset:], text)
}
