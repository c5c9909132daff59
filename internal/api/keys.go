package api

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"millrace/internal/api/wire"
	"millrace/internal/store"
	"millrace/schema"
)

const (
	defaultKeys, maxKeys = 50, 1000
	previewBytes         = 160
	keysPatience         = 20 * time.Second
)

func (s *server) listKeys(w http.ResponseWriter, r *http.Request) error {
	limit, err := number(r, "limit", defaultKeys)
	if err != nil || limit < 1 || limit > maxKeys {
		return wire.Errorf(wire.InvalidRequest, "limit must be a whole number from 1 to %d", maxKeys)
	}
	keyspace, err := s.existingKeyspace(r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), keysPatience)
	defer cancel()
	page := wire.KeyPage{Keys: []wire.ListedKey{}}
	page.Next, err = store.Page(ctx, s.Store, keyspace, r.URL.Query().Get("after"), int(limit), func(doc *schema.Change) {
		listed := wire.ListedKey{Key: string(doc.Key), Size: len(doc.Body), JSON: doc.JSON}
		if !utf8.Valid(doc.Key) {
			listed.RawKey = bytes.Clone(doc.Key)
		}
		if doc.JSON {
			listed.Preview = strings.ToValidUTF8(string(doc.Body[:min(len(doc.Body), previewBytes)]), "")
		}
		page.Keys = append(page.Keys, listed)
	})
	if err != nil && ctx.Err() != nil {
		return wire.Errorf(wire.StoreUnavailable, "%s gave no page of keys in %s", keyspace, keysPatience)
	} else if err != nil {
		return err
	}
	return reply(w, page)
}
