package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"millrace/internal/api/wire"
	"millrace/internal/doclines"
	"millrace/internal/storage"
	"millrace/internal/store"
	"millrace/internal/usertext"
	"millrace/schema"
)

// maxTextBytes limits every body but those of documents.
const maxTextBytes = 16 << 20

const (
	jsonType = "application/json"
	textType = "text/plain; charset=utf-8"
)

func (s *server) serve(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Another site must not be able to load a function's code as a script.
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Status", "0")
		err := handle(w, r)
		if err == nil {
			return
		}
		refusal := asRefusal(err)
		if refusal.Code == wire.Internal && r.Context().Err() == nil {
			s.Logger.Error("request failed", "route", r.Pattern, "error", err)
		}
		w.Header().Set("Content-Type", jsonType)
		w.Header().Set("Status", strconv.Itoa(int(refusal.Code)))
		w.WriteHeader(refusal.Code.HTTPStatus())
		_ = reply(w, refusal)
	})
}

// abort breaks off a response that has begun, so that the client cannot take it for whole.
func (s *server) abort(r *http.Request, err error) {
	if r.Context().Err() == nil {
		s.Logger.Error("response broken off", "route", r.Pattern, "error", err)
	}
	panic(http.ErrAbortHandler)
}

func asRefusal(err error) *wire.Error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal
	}
	code := wire.Internal
	switch {
	case errors.Is(err, storage.ErrFull):
		code = wire.DiskFull
	case errors.Is(err, store.ErrNotFound):
		code = wire.DocumentNotFound
	case errors.Is(err, store.ErrNoBucket):
		code = wire.BucketMissing
	case errors.Is(err, store.ErrNoCollection):
		code = wire.CollectionMissing
	case errors.Is(err, store.ErrTooLarge):
		code = wire.RequestTooLarge
	case errors.Is(err, store.ErrBadKey), errors.Is(err, doclines.ErrBadInput), errors.As(err, new(*store.Refusal)):
		code = wire.InvalidRequest
	case errors.Is(err, store.ErrUnavailable):
		code = wire.StoreUnavailable
	}
	return wire.NewError(code, err.Error())
}

func reply(w http.ResponseWriter, body any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return err
	}
	return replyBytes(w, jsonType, encoded.Bytes())
}

// replyBytes returns nil: a client that has gone cannot be told of an error.
func replyBytes(w http.ResponseWriter, contentType string, body []byte) error {
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(body)
	return nil
}

// acknowledge passes err on, or if it is nil tells of success.
func acknowledge(w http.ResponseWriter, err error, format string, args ...any) error {
	if err != nil {
		return err
	}
	return reply(w, wire.Result{Info: fmt.Sprintf(format, args...)})
}

func readText(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	text, err := usertext.ReadAll(http.MaxBytesReader(w, r.Body, maxTextBytes))
	return text, explainRead(err)
}

// readJSON leaves into as it is if the body is empty.
func readJSON(w http.ResponseWriter, r *http.Request, into any) error {
	text, err := readText(w, r)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return err
	}
	if err := checkShape(text, maxValues); err != nil {
		return err
	}
	if err := usertext.DecodeJSON(text, into); err != nil {
		return wire.NewError(wire.MalformedBody, err.Error())
	}
	return nil
}

// readDefinitions also puts the body through checks, once it is known to be JSON.
func readDefinitions(w http.ResponseWriter, r *http.Request, checks ...func(text []byte) error) ([]schema.Function, error) {
	text, err := readText(w, r)
	if err == nil {
		err = checkShape(text, maxDefinitions)
	}
	if err != nil {
		return nil, err
	}
	functions, err := usertext.DecodeOneOrMany[schema.Function](text)
	for _, check := range checks {
		if err == nil {
			err = check(text)
		}
	}
	if err != nil {
		return nil, wire.NewError(wire.MalformedBody, err.Error())
	}
	return functions, nil
}

// number reads a query parameter that fits 32 bits.
func number(r *http.Request, name string, fallback uint32) (uint32, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	value, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, wire.Errorf(wire.InvalidRequest, "%s is %q, but must be a whole number from 0 to 4294967295", name, text)
	}
	return uint32(value), nil
}

// flag reads a query parameter that is true or false.
func flag(r *http.Request, name string) (bool, error) {
	text := r.URL.Query().Get(name)
	value, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		return false, wire.Errorf(wire.InvalidRequest, "%s is %q, but must be true or false", name, text)
	}
	return value, nil
}

func scopeOf(r *http.Request) schema.FunctionScope {
	return schema.FunctionScope{Bucket: r.URL.Query().Get("bucket"), Scope: r.URL.Query().Get("scope")}
}

// nameOf returns the printed name of the function that a request is about.
// Escaping changes no valid name, and keeps one with slashes out of other scopes.
func nameOf(r *http.Request) string {
	name := cmp.Or(r.PathValue("name"), r.URL.Query().Get("name"), r.URL.Query().Get("appName"))
	return scopeOf(r).Qualify(url.PathEscape(name))
}
