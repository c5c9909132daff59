package api

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"millrace/internal/api/wire"
	"millrace/internal/lifecycle"
	"millrace/internal/store"
)

func setTag(w http.ResponseWriter, tag string) { w.Header().Set("ETag", `"`+tag+`"`) }

func casTag(cas uint64) string { return strconv.FormatUint(cas, 16) }

// hasTag reports whether a header lists the tag of something that exists. A proxy that compresses makes tags weak.
func hasTag(header, tag string) bool {
	for listed := range strings.SplitSeq(header, ",") {
		if listed = strings.TrimPrefix(strings.TrimSpace(listed), "W/"); tag != "" && (listed == "*" || listed == `"`+tag+`"`) {
			return true
		}
	}
	return false
}

// checkTag applies If-Match and If-None-Match to what is stored, whose tag is empty if there is none.
func checkTag(r *http.Request, subject, tag string) error {
	wanted := r.Header.Get("If-Match")
	switch {
	case hasTag(r.Header.Get("If-None-Match"), tag):
		return wire.Errorf(wire.Stale, "%s already exists", subject)
	case wanted == "" || hasTag(wanted, tag):
		return nil
	case tag == "":
		return wire.Errorf(wire.Stale, "%s has been deleted since you read it", subject)
	}
	return wire.Errorf(wire.Stale, "%s has changed since you read it", subject)
}

// conditional returns the context for a change to the function that a request names.
func conditional(w http.ResponseWriter, r *http.Request) context.Context {
	return lifecycle.Condition{
		Check:  func(tag string) error { return checkTag(r, "function "+nameOf(r), tag) },
		Stored: func(tag string) { setTag(w, tag) },
	}.With(r.Context())
}

// writeIfCurrent makes a write that has conditions only over the version that has met them.
// Since that is an edit, it keeps the expiry unless the request gives one.
func writeIfCurrent(r *http.Request, documents store.Documents, write store.Write) (cas uint64, err error) {
	if r.Header.Get("If-Match") == "" && r.Header.Get("If-None-Match") == "" {
		return documents.Write(r.Context(), write)
	}
	found, err := documents.Lookup(r.Context(), write.Key, nil)
	tag, op := casTag(found.CAS), store.Replace
	if errors.Is(err, store.ErrNotFound) {
		tag, op = "", store.Insert
	} else if err != nil {
		return 0, err
	}
	if err := checkTag(r, "the document", tag); err != nil {
		return 0, err
	}
	if write.CAS, write.Base = found.CAS, found.Body; write.Op != store.Delete {
		write.Op = op
	}
	if write.Op == store.Replace && !r.URL.Query().Has("expiry") {
		write.Expiry = found.Expiry
	}
	cas, err = documents.Write(r.Context(), write)
	if errors.Is(err, store.ErrConflict) || write.CAS != 0 && errors.Is(err, store.ErrNotFound) {
		return 0, wire.NewError(wire.Stale, "the document has changed since you read it")
	}
	return cas, err
}
