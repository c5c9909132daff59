package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"millrace/schema"
)

// Restores has the id of each backup that a restore has begun to put in the catalog, and not finished.
func (c *Catalog) Restores() Table[struct{}] { return Table[struct{}]{c.Lanes.kv, "restore."} }

func (c *Catalog) anyRecords(positional bool) Table[json.RawMessage] {
	if positional {
		return Table[json.RawMessage]{kv: c.Lanes.kv}
	}
	return Table[json.RawMessage]{kv: c.Functions.kv}
}

// rebuilt is true of the records that a restore derives from functions and logs.
func (c *Catalog) rebuilt(key string) bool {
	return slices.ContainsFunc([]string{c.Functions.prefix, c.Logs.prefix, c.Lanes.prefix, c.Floors.prefix, c.Trims.prefix},
		func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// OwnerOf returns the id of the log or deployment that a positional record is about.
func OwnerOf(key string) string {
	_, rest, _ := strings.Cut(key, ".")
	id, _, _ := strings.Cut(rest, ".")
	return id
}

// OtherRecords returns the records of every table that a backup does not know by name:
// all those kept beside the functions, and those kept beside the lanes that have one of the owners.
func (c *Catalog) OtherRecords(ctx context.Context, owners map[string]bool) (records []schema.BackupRecord, err error) {
	for _, positional := range []bool{false, true} {
		table := c.anyRecords(positional)
		keys, err := table.kv.keys(ctx, All)
		if err != nil {
			return nil, table.explain("list", All, err)
		}
		for _, key := range slices.Sorted(slices.Values(keys)) {
			if c.rebuilt(key) || positional && !owners[OwnerOf(key)] {
				continue
			}
			if entry, err := table.Get(ctx, key); err == nil {
				records = append(records, schema.BackupRecord{Key: key, Positional: positional, Value: entry.Value})
			} else if !errors.Is(err, ErrNotFound) {
				return nil, err
			}
		}
	}
	return records, nil
}

// AddRecord stores one of OtherRecords. If the key has a different value, it keeps that and returns ErrConflict.
func (c *Catalog) AddRecord(ctx context.Context, record schema.BackupRecord) error {
	if c.rebuilt(record.Key) {
		return ErrConflict
	}
	_, err := c.anyRecords(record.Positional).Modify(ctx, record.Key, func(value *json.RawMessage, exists bool) error {
		switch {
		case !exists:
			*value = record.Value
			return nil
		case slices.Equal(*value, record.Value):
			return Unchanged
		}
		return ErrConflict
	})
	return err
}
