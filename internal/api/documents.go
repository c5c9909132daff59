package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/internal/doclines"
	"millrace/internal/store"
	"millrace/internal/usertext"
	"millrace/schema"
)

const (
	maxDocumentBytes = store.MaxBody
	dumpChunkBytes   = 256 << 10
)

func (s *server) listKeyspaces(w http.ResponseWriter, r *http.Request) error {
	keyspaces, err := s.Store.Keyspaces(r.Context())
	if err != nil {
		return err
	}
	roles := access.From(r.Context()).Roles
	keyspaces = slices.DeleteFunc(keyspaces, func(keyspace schema.Keyspace) bool {
		return !roles.Cover(access.ReadOnly) && !slices.ContainsFunc([]string{schema.RoleListener, schema.RoleReader, schema.RoleWriter},
			func(kind string) bool { return roles.Cover(schema.Role{Kind: kind, On: keyspace}) })
	})
	listed := make([]wire.Keyspace, len(keyspaces))
	for i, keyspace := range keyspaces {
		listed[i] = wire.Keyspace{Name: keyspace.String(), Keyspace: keyspace, Table: store.OnPostgres(s.Store, keyspace.Bucket)}
	}
	slices.SortFunc(listed, func(a, b wire.Keyspace) int { return strings.Compare(a.Name, b.Name) })
	return reply(w, listed)
}

func (s *server) createKeyspace(w http.ResponseWriter, r *http.Request) error {
	keyspace, err := keyspaceOf(r)
	if err != nil {
		return err
	}
	return acknowledge(w, s.Store.CreateKeyspace(r.Context(), keyspace), "Keyspace: %s exists", keyspace)
}

// keyspaceOf returns the one collection that a request names. Like keys, it is
// in the query, where no proxy or router reads meaning into dots and slashes.
func keyspaceOf(r *http.Request) (schema.Keyspace, error) {
	keyspace, err := schema.ParseKeyspace(r.URL.Query().Get("keyspace"))
	if err = cmp.Or(err, keyspace.CheckNames()); err != nil {
		return keyspace, wire.NewError(wire.InvalidRequest, err.Error())
	}
	if keyspace.HasWildcard() {
		return keyspace, wire.Errorf(wire.InvalidRequest, "keyspace %s has a wildcard: name one collection", keyspace)
	}
	return keyspace, nil
}

func (s *server) existingKeyspace(r *http.Request) (schema.Keyspace, error) {
	keyspace, err := keyspaceOf(r)
	if err != nil {
		return keyspace, err
	}
	return keyspace, s.functions.CheckKeyspaces(r.Context(), keyspace)
}

func (s *server) collection(r *http.Request) (store.Documents, error) {
	keyspace, err := s.existingKeyspace(r)
	if err != nil {
		return nil, err
	}
	return s.Store.Documents(r.Context(), keyspace)
}

func keyOf(r *http.Request) []byte { return []byte(r.URL.Query().Get("key")) }

func aboutKey(r *http.Request, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("key %q in %s: %w", keyOf(r), r.URL.Query().Get("keyspace"), err)
}

func (s *server) getDocument(w http.ResponseWriter, r *http.Request) error {
	documents, err := s.collection(r)
	if err != nil {
		return err
	}
	found, err := documents.Get(r.Context(), keyOf(r))
	if err != nil {
		return aboutKey(r, err)
	}
	setTag(w, casTag(found.CAS))
	if found.JSON {
		return replyBytes(w, jsonType, found.Body)
	}
	return replyBytes(w, "application/octet-stream", found.Body)
}

func (s *server) putDocument(w http.ResponseWriter, r *http.Request) error {
	expiry, err := number(r, "expiry", 0)
	if err != nil {
		return err
	}
	if err := doclines.CheckExpiry(expiry); err != nil {
		return wire.NewError(wire.InvalidRequest, err.Error())
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxDocumentBytes))
	if err != nil {
		return explainRead(err)
	}
	write := store.Write{Key: keyOf(r), Body: body, Expiry: expiry, Flags: doclines.BinaryFlags}
	if text, err := usertext.ReadAll(bytes.NewReader(body)); err == nil && json.Valid(text) {
		write.Body, write.Flags = bytes.TrimSpace(text), doclines.JSONFlags
	}
	if err := s.write(w, r, write); err != nil {
		return err
	}
	return reply(w, wire.Stored{JSON: write.Flags == doclines.JSONFlags})
}

func (s *server) deleteDocument(w http.ResponseWriter, r *http.Request) error {
	return acknowledge(w, s.write(w, r, store.Write{Op: store.Delete, Key: keyOf(r)}), "Document deleted")
}

func (s *server) write(w http.ResponseWriter, r *http.Request, write store.Write) error {
	documents, err := s.collection(r)
	if err != nil {
		return err
	}
	cas, err := writeIfCurrent(r, documents, write)
	if cas != 0 && write.Op != store.Delete {
		setTag(w, casTag(cas))
	}
	return aboutKey(r, err)
}

func (s *server) loadDocuments(w http.ResponseWriter, r *http.Request) error {
	documents, err := s.collection(r)
	if err != nil {
		return err
	}
	count, err := doclines.Load(r.Context(), documents, r.Body)
	if err != nil {
		return err
	}
	return reply(w, wire.Loaded{Documents: count})
}

func (s *server) dumpDocuments(w http.ResponseWriter, r *http.Request) error {
	keyspace, err := s.existingKeyspace(r)
	if err != nil {
		return err
	}
	const linesType = "application/jsonl"
	w.Header().Set("Content-Type", linesType)
	var chunk []byte
	begun := false
	err = store.Dump(r.Context(), s.Store, keyspace, func(doc *schema.Change) error {
		if chunk = doclines.Append(chunk, doc); len(chunk) < dumpChunkBytes {
			return nil
		}
		_, err := w.Write(chunk)
		chunk, begun = chunk[:0], true
		return err
	})
	if err == nil {
		return replyBytes(w, linesType, chunk)
	}
	if begun {
		s.abort(r, err)
	}
	return err
}
