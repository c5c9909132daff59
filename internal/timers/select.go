package timers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"millrace/internal/store"
	"millrace/schema"
)

// Selector picks the timers that match every field that is set.
type Selector struct {
	Callback string
	// Reference may point to the empty one.
	Reference       *string
	ReferencePrefix string
}

// Matches reports whether a timer is selected.
func (s Selector) Matches(timer *schema.Timer) bool {
	return (s.Callback == "" || s.Callback == timer.Callback) && (s.Reference == nil || *s.Reference == timer.Reference) &&
		strings.HasPrefix(timer.Reference, s.ReferencePrefix)
}

// Soonest keeps the earliest of the timers that it is given, in at most about twice its limits.
type Soonest struct {
	MaxCount, MaxBytes int
	// Total counts those that are not kept too.
	Total int

	kept  []*schema.Timer
	bytes int
	// dropped is the earliest that has not fitted. Keeping a later one would leave a gap.
	dropped *schema.Timer
}

func byDue(a, b *schema.Timer) int {
	return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Callback, b.Callback), cmp.Compare(a.Reference, b.Reference))
}

func size(timer *schema.Timer) int { return len(timer.Reference) + len(timer.Context) }

// Add may keep timer.
func (s *Soonest) Add(timer *schema.Timer) {
	if s.Total++; s.dropped != nil && byDue(timer, s.dropped) >= 0 {
		return
	}
	s.kept, s.bytes = append(s.kept, timer), s.bytes+size(timer)
	if len(s.kept) > 2*s.MaxCount || s.bytes > 2*s.MaxBytes {
		s.Sorted()
	}
}

// Sorted returns as many as fit the limits, soonest first.
func (s *Soonest) Sorted() []*schema.Timer {
	slices.SortFunc(s.kept, byDue)
	for last := len(s.kept) - 1; last >= s.MaxCount || s.bytes > s.MaxBytes; last-- {
		s.dropped = s.kept[last]
		s.kept, s.bytes = slices.Delete(s.kept, last, last+1), s.bytes-size(s.dropped)
	}
	return s.kept
}

// Cancellations counts what became of the selected timers.
type Cancellations struct{ Cancelled, Firing int }

// CancelSelected reads every record unless one timer is named. The counts hold after an error too.
func CancelSelected(ctx context.Context, s store.Store, metadata schema.Keyspace, deployment string, selector Selector) (counts Cancellations, err error) {
	records, err := Open(ctx, s, metadata, deployment)
	if err != nil {
		return counts, err
	}
	var mu sync.Mutex
	cancels, ctx := errgroup.WithContext(ctx)
	cancels.SetLimit(inFlight)
	cancel := func(timer *schema.Timer) error {
		if !selector.Matches(timer) {
			return nil
		}
		cancels.Go(func() error {
			one, err := records.cancelOne(ctx, timer.ID())
			mu.Lock()
			defer mu.Unlock()
			counts.Cancelled += one.Cancelled
			counts.Firing += one.Firing
			return err
		})
		return nil
	}
	// A name with a colon is no callback's, but could give the id of another's timer.
	if selector.Callback != "" && selector.Reference != nil && !strings.Contains(selector.Callback, ":") {
		err = cancel(&schema.Timer{Callback: selector.Callback, Reference: *selector.Reference})
	} else {
		err = Each(ctx, s, metadata, deployment, cancel)
	}
	err = cmp.Or(cancels.Wait(), err)
	return counts, err
}

// cancelOne tells a timer that is firing from one that is not there, which Cancel does not.
func (r Records) cancelOne(ctx context.Context, id schema.TimerID) (Cancellations, error) {
	for {
		if cancelled, err := r.Cancel(ctx, id); err != nil {
			return Cancellations{}, err
		} else if cancelled {
			return Cancellations{Cancelled: 1}, nil
		}
		if timer, _, err := r.Read(ctx, id); errors.Is(err, store.ErrNotFound) {
			return Cancellations{}, nil
		} else if err != nil {
			return Cancellations{}, err
		} else if timer.Worker != "" {
			return Cancellations{Firing: 1}, nil
		}
	}
}
