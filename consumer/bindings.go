package consumer

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"millrace/internal/guard"
	"millrace/internal/script"
	"millrace/internal/store"
	"millrace/schema"
)

// binding is a bucket binding, or one collection that a wildcard binding has led to.
type binding struct {
	*bindingState
	keyspace schema.Keyspace
	// documents is nil for a wildcard.
	documents store.Documents
	inSource  bool
	// chosen means that a handler named the collection, so that its absence is the event's failure.
	chosen bool
	// isTable means that any write may be refused for what its body holds.
	isTable bool
}

// bindingState is what a function's bindings share.
type bindingState struct {
	durability store.Durability
	// mark keeps a write to the source from triggering the function. It has no origin.
	mark  schema.Mark
	cache documentCache
	// rows has this worker's recent writes to tables, and ownWrites an *ownWrites for each lane that was asked for others.
	rows      guard.RowLedger
	ownWrites sync.Map
	// collections has a *binding for each keyspace that a wildcard has led to.
	collections sync.Map
}

func (w *worker) connectBindings(ctx context.Context) (err error) {
	settings := w.function.Settings
	state := &bindingState{durability: store.DurabilityNamed(settings.Text("durability")), mark: schema.Mark{Instance: w.Deployment}}
	state.cache.settings = settings
	w.bindings = nil
	for _, b := range w.function.Config.Buckets {
		bound := binding{bindingState: state, keyspace: b.Keyspace(), inSource: b.Keyspace().Overlaps(w.log.Source)}
		if !bound.keyspace.HasWildcard() {
			if err = w.connectBinding(ctx, &bound); err != nil {
				return fmt.Errorf("binding %s: %w", b.Alias, err)
			}
		}
		w.bindings = append(w.bindings, bound)
	}
	return nil
}

func (w *worker) connectBinding(ctx context.Context, b *binding) (err error) {
	b.documents, err = w.store.Documents(ctx, b.keyspace)
	if table, ok := b.documents.(store.Table); ok && err == nil {
		b.documents, b.isTable = b.rows.Watch(table, b.keyspace, w.holdsLease), true
	} else if err == nil {
		b.documents = w.inherit(b.documents)
	}
	return err
}

// markedDocuments is store.Documents for the guard's eyes: a row shows the marks of this worker's writes.
func (w *worker) markedDocuments(ctx context.Context, keyspace schema.Keyspace) (store.Documents, error) {
	b := binding{bindingState: &bindingState{}, keyspace: keyspace}
	if len(w.bindings) > 0 {
		b.bindingState = w.bindings[0].bindingState
	}
	err := w.connectBinding(ctx, &b)
	return b.documents, err
}

// holdsLease fences a write that has its row locked: whoever takes the lane next must wait for that lock.
func (w *worker) holdsLease() bool { return w.beat.leased(w.beat.now()) }

// bindingAt returns the collection of an address.
func (inv *invocation) bindingAt(at *script.Address) (*binding, error) {
	b := &inv.bindings[at.Binding]
	if b.documents != nil {
		return b, nil
	}
	keyspace := at.Keyspace
	if known, ok := b.collections.Load(keyspace); ok {
		return known.(*binding), nil
	}
	if keyspace.HasWildcard() || keyspace.Scope == schema.SystemScope {
		return nil, fmt.Errorf("%s is closed to functions: %w", keyspace, store.ErrNoCollection)
	}
	b = &binding{bindingState: b.bindingState, keyspace: keyspace, inSource: keyspace.Overlaps(inv.log.Source), chosen: true}
	err := inv.reachStore(inv.bindings[at.Binding].keyspace, func() (err error) {
		if err = inv.store.CheckKeyspace(inv.alive, keyspace); err == nil {
			err = inv.connectBinding(inv.alive, b)
		}
		if errors.Is(err, store.ErrNoCollection) {
			return err
		}
		return asUnavailable(err)
	})
	if err == nil {
		b.collections.Store(keyspace, b)
	}
	return b, err
}

// asUnavailable makes an event wait for a connection, whatever keeps that from being made.
func asUnavailable(err error) error {
	if err == nil || errors.Is(err, store.ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
}

// reach is reachStore, except that no event waits for a collection that its handler chose and that is gone.
func (inv *invocation) reach(b *binding, operation func() error) error {
	return inv.reachStore(b.keyspace, func() error {
		err := operation()
		if b.chosen && errors.Is(err, store.ErrUnavailable) {
			if gone := inv.store.CheckKeyspace(inv.alive, b.keyspace); errors.Is(gone, store.ErrNoCollection) {
				b.collections.Delete(b.keyspace)
				return gone
			}
		}
		return err
	})
}
