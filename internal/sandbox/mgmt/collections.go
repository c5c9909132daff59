package mgmt

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"

	"millrace/internal/sandbox/engine"
)

func getManifest(w http.ResponseWriter, _ *http.Request, bucket *engine.Bucket) {
	manifest, err := bucket.Manifest().ClientJSON()
	if err != nil {
		writeError(w, err)
		return
	}
	writeJSON(w, http.StatusOK, json.RawMessage(manifest))
}

func changeManifest(change func(*http.Request, *engine.Bucket) (uid uint64, err error)) bucketHandler {
	return func(w http.ResponseWriter, r *http.Request, bucket *engine.Bucket) {
		uid, err := change(r, bucket)
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, http.StatusOK, object{"uid": engine.Hex(uid)})
	}
}

func createScope(r *http.Request, bucket *engine.Bucket) (uint64, error) {
	return bucket.CreateScope(r.PostFormValue("name"))
}

func dropScope(r *http.Request, bucket *engine.Bucket) (uint64, error) {
	return bucket.DropScope(r.PathValue("scope"))
}

func createCollection(r *http.Request, bucket *engine.Bucket) (uint64, error) {
	maxTTL, err := collectionSettings(r, "0")
	if err != nil {
		return 0, err
	}
	return bucket.CreateCollection(r.PathValue("scope"), r.PostFormValue("name"), maxTTL)
}

func updateCollection(r *http.Request, bucket *engine.Bucket) (uint64, error) {
	maxTTL, err := collectionSettings(r, "")
	if err != nil {
		return 0, err
	}
	return bucket.SetMaxTTL(r.PathValue("scope"), r.PathValue("collection"), maxTTL)
}

func dropCollection(r *http.Request, bucket *engine.Bucket) (uint64, error) {
	return bucket.DropCollection(r.PathValue("scope"), r.PathValue("collection"))
}

func collectionSettings(r *http.Request, defaultMaxTTL string) (maxTTL int32, err error) {
	if r.PostFormValue("history") == "true" {
		return 0, fieldError{"history", "is not kept by the sandbox"}
	}
	seconds, err := strconv.ParseInt(cmp.Or(r.PostFormValue("maxTTL"), defaultMaxTTL), 10, 32)
	if err != nil || seconds < -1 {
		return 0, fieldError{"maxTTL", "must be a whole number from -1 to 2147483647"}
	}
	return int32(seconds), nil
}
