package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/internal/store"
	"millrace/schema"
)

// Leftovers holds what outlives a deployment: log lines and dead letters.
type Leftovers interface {
	Forget(ctx context.Context, record *schema.FunctionRecord) error
}

// Service applies requests to the catalog. Functions go by their printed names,
// and a refusal is a *wire.Error.
type Service struct {
	catalog    *catalog.Catalog
	keyspaces  store.Store
	leftovers  Leftovers
	forCallers bool
	// starting is held from a recursion check until its function is stored as running.
	starting sync.Mutex
	compiles compiles
}

// New returns a Service.
func New(c *catalog.Catalog, keyspaces store.Store, leftovers Leftovers) *Service {
	return &Service{catalog: c, keyspaces: keyspaces, leftovers: leftovers}
}

// Get returns one function.
func (s *Service) Get(ctx context.Context, name string) (*schema.FunctionRecord, error) {
	entry, err := s.entry(ctx, name)
	return &entry.Value, err
}

// List returns every function, by name.
func (s *Service) List(ctx context.Context) ([]*schema.FunctionRecord, error) {
	entries, err := s.catalog.Functions.List(ctx, catalog.All)
	records := make([]*schema.FunctionRecord, len(entries))
	for i := range entries {
		records[i] = &entries[i].Value
	}
	slices.SortFunc(records, func(a, b *schema.FunctionRecord) int {
		return strings.Compare(a.Function.PrintedName(), b.Function.PrintedName())
	})
	return records, err
}

// Delete removes an undeployed function with its log lines and dead letters.
// If handlerUUID is not 0, the function must have that id.
func (s *Service) Delete(ctx context.Context, name string, handlerUUID uint32) error {
	if err := s.caller(ctx).MayManage(name); err != nil {
		return err
	}
	for {
		entry, err := s.entry(ctx, name)
		if err != nil {
			return err
		}
		record := &entry.Value
		if handlerUUID != 0 && handlerUUID != record.Published().HandlerUUID {
			return wire.Errorf(wire.FunctionNotFound, "Function: %s with handleruuid %d not found", name, handlerUUID)
		}
		if err := cmp.Or(checkCondition(ctx, record), Permit(Delete, name, record.State)); err != nil {
			return err
		}
		if err := s.catalog.Functions.Delete(ctx, entry.Key, entry.Revision); errors.Is(err, catalog.ErrConflict) {
			continue
		} else if err != nil {
			return err
		}
		// No later request can find these, so a client that hangs up must not stop this.
		ctx = context.WithoutCancel(ctx)
		return errors.Join(s.catalog.Versions().DeleteAll(ctx, catalog.Under(record.ID)), s.leftovers.Forget(ctx, record))
	}
}

func (s *Service) entry(ctx context.Context, name string) (catalog.Entry[schema.FunctionRecord], error) {
	if !fitsKey(name) {
		return catalog.Entry[schema.FunctionRecord]{}, notFound(name)
	}
	entry, err := s.catalog.Functions.Get(ctx, catalog.TextKey(name))
	if errors.Is(err, catalog.ErrNotFound) {
		err = notFound(name)
	}
	return entry, err
}

// fitsKey is true of every valid name. NATS refuses an empty key, and hangs up on a very long one.
func fitsKey(name string) bool { return name != "" && len(name) <= 512 }

func notFound(name string) error {
	return wire.Errorf(wire.FunctionNotFound, "Function: %s not found", name)
}

// modify stores what edit makes of a function's record, or of a new one if create
// is set. If edit has started the function, it must be able to run.
func (s *Service) modify(ctx context.Context, name string, create bool, edit func(*schema.FunctionRecord) error) error {
	if err := s.caller(ctx).MayManage(name); err != nil {
		return err
	}
	if !fitsKey(name) && create {
		return wire.Errorf(wire.InvalidConfig, "appname is missing, or it or function_scope is too long")
	} else if !fitsKey(name) {
		return notFound(name)
	}
	locked := false
	defer func() {
		if locked {
			s.starting.Unlock()
		}
	}()
	var replaced schema.FunctionRecord
	stored, err := s.catalog.Functions.Modify(ctx, catalog.TextKey(name), func(record *schema.FunctionRecord, exists bool) error {
		if replaced = *record; !exists && !create {
			return notFound(name)
		}
		if err := checkCondition(ctx, record); err != nil {
			return err
		}
		if !exists {
			*record = schema.FunctionRecord{ID: schema.NewID(), State: schema.Undeployed}
		}
		s.openAccount(ctx, record, name)
		before := record.State
		if record.Problem = ""; record.Deployment != nil {
			record.Deployment.Reverted = ""
		}
		if err := edit(record); err != nil {
			return err
		}
		if err := s.authorize(ctx, &replaced, record); err != nil {
			return err
		}
		keepLastRun(&replaced, record)
		if err := s.checkSize(ctx, &record.Function, &replaced); err != nil || record.State == before || record.State != schema.Deploying {
			return err
		}
		if err := s.readyKeyspaces(ctx, &record.Function); err != nil {
			return err
		}
		if err := s.liftHold(ctx, record); err != nil {
			return err
		}
		// A function that starts paused is checked when it is resumed.
		if record.Deployment.StartPaused {
			return nil
		}
		if !locked {
			s.starting.Lock()
			locked = true
		}
		return s.checkAgainstRunning(ctx, &record.Function)
	})
	if err == nil {
		s.remember(ctx, &replaced, &stored.Value)
		reportStored(ctx, &stored.Value)
	}
	return err
}

// CheckKeyspaces names every keyspace that is missing, under the code of the first.
func (s *Service) CheckKeyspaces(ctx context.Context, keyspaces ...schema.Keyspace) error {
	var code wire.Code
	var missing []string
	for _, keyspace := range keyspaces {
		switch err := s.keyspaces.CheckKeyspace(ctx, keyspace); {
		case errors.Is(err, store.ErrUnclaimed):
			return wire.Errorf(wire.BucketMissing, "no such keyspace: %s: %v", keyspace, store.ErrUnclaimed)
		case errors.Is(err, store.ErrNoBucket):
			code, missing = cmp.Or(code, wire.BucketMissing), append(missing, keyspace.String())
		case errors.Is(err, store.ErrNoCollection):
			code, missing = cmp.Or(code, wire.CollectionMissing), append(missing, keyspace.String())
		case err != nil:
			return fmt.Errorf("check keyspace %s: %w", keyspace, err)
		}
	}
	if missing == nil {
		return nil
	}
	return wire.Errorf(code, "no such keyspace: %s", strings.Join(missing, " "))
}

func (s *Service) checkAgainstRunning(ctx context.Context, fn *schema.Function) error {
	config, err := s.catalog.ServerConfig(ctx)
	if err != nil {
		return err
	}
	records, err := s.List(ctx)
	if err != nil {
		return err
	}
	config = config.For(fn.Scope)
	if err := checkLimits(config, fn, records); err != nil || config.AllowsRecursion() {
		return err
	}
	var running []*schema.Function
	for _, record := range records {
		if record.Function.PrintedName() != fn.PrintedName() {
			running = append(running, mayRun(record)...)
		}
	}
	return s.checkRecursionDiscreetly(ctx, fn, running)
}
