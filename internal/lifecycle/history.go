package lifecycle

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/schema"
)

// remember adds a save to the history. The save stands whatever happens here, and
// the next one makes up for a version that a failure, or an older release, left out.
func (s *Service) remember(ctx context.Context, before, after *schema.FunctionRecord) {
	if reflect.DeepEqual(before.Function, after.Function) {
		return
	}
	ctx = context.WithoutCancel(ctx)
	var err error
	if before.ID != "" {
		err = s.addVersion(ctx, before, before.Problem != "")
	}
	if err = errors.Join(err, s.addVersion(ctx, after, false)); err != nil {
		slog.Warn("a function was saved, but not its history", "function", after.Function.PrintedName(), "error", err)
	}
}

// addVersion makes the record's definition the newest version, unless it is that already.
func (s *Service) addVersion(ctx context.Context, record *schema.FunctionRecord, failed bool) error {
	for {
		kept, err := s.catalog.History(ctx, record.ID)
		if err != nil {
			return err
		}
		version := schema.FunctionVersion{Number: 1, Time: time.Now().UTC(), Function: record.Versioned()}
		if len(kept) > 0 {
			newest := kept[0].Value
			if version.Number = newest.Number + 1; reflect.DeepEqual(newest.Function, version.Function) {
				if version = newest; !failed {
					return nil
				}
			}
		}
		version.Failed = failed
		key, revision := catalog.VersionKey(record.ID, version.Number), uint64(0)
		for _, entry := range kept {
			if entry.Key == key {
				revision = entry.Revision
			}
		}
		if _, err := s.catalog.Versions().Swap(ctx, key, version, revision); !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
}

// History returns a function's versions, newest first.
func (s *Service) History(ctx context.Context, name string) ([]wire.Version, error) {
	record, err := s.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.history(ctx, record)
}

func (s *Service) history(ctx context.Context, record *schema.FunctionRecord) ([]wire.Version, error) {
	kept, err := s.catalog.History(ctx, record.ID)
	versions, current, found := make([]wire.Version, len(kept)), record.Versioned(), false
	for i, entry := range kept {
		v := &entry.Value
		versions[i] = wire.Version{Number: v.Number, Time: v.Time, Failed: v.Failed, Function: &v.Function, Changed: []string{}}
		if !found && reflect.DeepEqual(v.Function, current) {
			versions[i].Current, found = true, true
		}
		if i+1 < len(kept) {
			versions[i].Changed = changes(&kept[i+1].Value.Function, &v.Function)
		}
	}
	return versions, err
}

func changes(before, after *schema.Function) []string {
	names := []string{}
	if before.Code != after.Code {
		names = append(names, "code")
	}
	if !reflect.DeepEqual(before.Config, after.Config) {
		names = append(names, "depcfg")
	}
	both := maps.Clone(before.Settings)
	maps.Copy(both, after.Settings)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if !reflect.DeepEqual(before.Settings[name], after.Settings[name]) {
			names = append(names, name)
		}
	}
	return names
}

// Version returns one version. Number 0 is the newest that differs from the present definition and has not failed.
func (s *Service) Version(ctx context.Context, record *schema.FunctionRecord, number int) (wire.Version, error) {
	versions, err := s.history(ctx, record)
	if err != nil {
		return wire.Version{}, err
	}
	current := record.Versioned()
	for _, v := range versions {
		if v.Number == number || number == 0 && !v.Failed && !reflect.DeepEqual(*v.Function, current) {
			return v, nil
		}
	}
	if number == 0 {
		return wire.Version{}, wire.Errorf(wire.InvalidRequest, "function %s has no earlier version to go back to", current.PrintedName())
	}
	return wire.Version{}, wire.Errorf(wire.InvalidRequest, "function %s has no version %d: its history keeps the last %d", current.PrintedName(), number, schema.VersionsKept)
}

// Rollback is Revise with an earlier version, which takes the function's present secrets.
func (s *Service) Rollback(ctx context.Context, name string, number int, restart bool) (answer wire.Rollback, err error) {
	record, err := s.Get(ctx, name)
	if err != nil {
		return answer, err
	}
	if answer.Version, err = s.Version(ctx, record, number); err != nil {
		return answer, err
	}
	if alias := answer.Function.Config.LostSecret(&record.Function.Config); alias != "" {
		return answer, wire.Errorf(wire.InvalidConfig, "version %d needs a secret for the binding %s, which is no longer stored: "+
			"put the secret into that version's definition, and apply it", answer.Number, alias)
	}
	answer.Outcome, err = s.Revise(ctx, *answer.Function, restart)
	return answer, err
}
