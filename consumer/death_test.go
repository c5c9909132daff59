package consumer

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyDumpsThatAHandlerCausedAreDropped(t *testing.T) {
	const before, dump = "level=WARN msg=\"out of memory\"\n", "\ngoroutine 1 [running]:\npanic: again\n"
	for last, shown := range map[string]bool{
		"runtime: goroutine stack exceeds 268435456-byte limit": false,
		"fatal error: runtime: out of memory":                   false,
		lastWords + "no connection":                             false,
		"fatal error: concurrent map writes":                    true,
		"panic: a bug":                                          true,
	} {
		var out strings.Builder
		filter := stderrFilter{out: &out}
		want := before + last + dump
		for piece := range slices.Chunk([]byte(want), 7) {
			_, _ = filter.Write(piece)
		}
		if !shown {
			want = before
		}
		assert.Equal(t, last, filter.last)
		assert.Equal(t, want, out.String())
	}
}

func TestHowManyDeathsConvict(t *testing.T) {
	const id, never = eventID(8), -1
	for _, c := range []struct {
		kind   deathKind
		how    state
		deaths int
	}{
		{hang, hung, 1}, {hang, aloneWithRoom, never},
		{fatalError, alone, 1}, {fatalError, amongOthers, never},
		{outOfMemory, aloneWithRoom, 1}, {outOfMemory, alone, 3}, {outOfMemory, amongOthers, never},
		{external, aloneWithRoom, 3}, {external, amongOthers, never},
	} {
		var p past
		convictedAt := never
		for p.Deaths < 10 && convictedAt == never {
			p.learn(&death{kind: c.kind, cause: "cause", running: map[eventID]state{id: c.how}})
			if p.Cases[id].Conviction != "" {
				convictedAt = p.Deaths
			}
		}
		assert.Equal(t, c.deaths, convictedAt, "%+v", c)
	}
}

func TestTheOldestCasesAreForgotten(t *testing.T) {
	var p past
	for first := 0; first < 2*maxCases; first += wide {
		d := &death{running: map[eventID]state{}}
		for i := range wide {
			d.running[eventID(first+i)] = amongOthers
		}
		p.learn(d)
	}
	assert.Len(t, p.Cases, maxCases)
	assert.Contains(t, p.Cases, eventID(maxCases))
}
