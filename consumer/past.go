package consumer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

const (
	// maxStrikes is how many deaths that prove nothing by themselves convict an event that was alone in each.
	maxStrikes = 3
	// maxCases bounds what is remembered. A forgotten event is merely tried again.
	maxCases = 8192
)

// past is what a supervisor has learnt from the deaths of one run's workers. It hands that to the next.
type past struct {
	Deaths int
	// LastDeath is a line for the logs.
	LastDeath string
	Cases     map[eventID]eventCase
	// Strain counts the deaths by memory since an event was last convicted.
	Strain int
	// Width, unless 0, is how many handlers may run at once.
	Width int
	// Fatal is the death that the code of FatalIn caused, and would cause again.
	Fatal   string
	FatalIn phase
}

// eventCase is an event that was running at a death. Until it is convicted, it runs alone.
type eventCase struct {
	// Conviction is the cause of the death that it is to blame for.
	Conviction string `json:",omitempty"`
	Hung       bool   `json:",omitempty"`
	Strikes    int    `json:",omitempty"`
	// Death is the number of the last one at which it was running.
	Death int
}

func (p *past) learn(d *death) {
	p.Deaths++
	if d.kind != external && d.phase != serving {
		p.Fatal, p.FatalIn = d.cause, d.phase
	} else if d.kind == outOfMemory {
		if p.strained() && len(d.running) > 1 {
			p.Width = len(d.running) / 2
		}
		p.Strain++
	}
	suspects, convicted := 0, 0
	for id, how := range d.running {
		if d.kind == hang && how != hung {
			continue
		}
		if p.charge(id, how, d) {
			convicted, p.Strain, p.Width = convicted+1, 0, 0
		} else {
			suspects++
		}
	}
	p.forgetOldest()
	p.LastDeath = d.Error()
	switch {
	case convicted > 0:
		p.LastDeath += fmt.Sprintf(" (events to blame, which now fail: %d)", convicted)
	case suspects > 0:
		p.LastDeath += fmt.Sprintf(" (events that were running, and now run one at a time: %d)", suspects)
	}
	if p.strained() {
		p.LastDeath += "; no single event is to blame so far, so each gets a new runtime"
	}
	if p.Width > 0 {
		p.LastDeath += fmt.Sprintf(", and at most %d run at once", p.Width)
	}
}

func (p *past) charge(id eventID, how state, d *death) (convicted bool) {
	if p.Cases == nil {
		p.Cases = map[eventID]eventCase{}
	}
	c := p.Cases[id]
	c.Death = p.Deaths
	switch {
	case how == amongOthers:
	case how == hung, d.kind == fatalError, d.kind == outOfMemory && how == aloneWithRoom:
		c.Conviction, c.Hung = d.cause, how == hung
	default:
		if c.Strikes++; c.Strikes >= maxStrikes {
			c.Conviction = fmt.Sprintf("that happened %d times while it ran alone, the last time because: %s", c.Strikes, d.cause)
		}
	}
	p.Cases[id] = c
	return c.Conviction != ""
}

func (p *past) forgetOldest() {
	if excess := len(p.Cases) - maxCases; excess > 0 {
		byAge := slices.SortedFunc(maps.Keys(p.Cases), func(a, b eventID) int { return cmp.Compare(p.Cases[a].Death, p.Cases[b].Death) })
		for _, id := range byAge[:excess] {
			delete(p.Cases, id)
		}
	}
}

// strained means that every event gets a new runtime, in case the script keeps things
// between events. The first death by memory is left to its suspects to explain.
func (p *past) strained() bool { return p.Strain > 1 }
