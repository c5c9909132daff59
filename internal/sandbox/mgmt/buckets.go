package mgmt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/topology"
)

const ephemeral = "ephemeral"

// host is the name by which the client reached the sandbox, with an IPv6 address in brackets.
func host(r *http.Request) string {
	name := (&url.URL{Host: r.Host}).Hostname()
	if strings.Contains(name, ":") {
		return "[" + name + "]"
	}
	return name
}

func (a *API) pools(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, topology.Pools())
}

func (a *API) pool(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, object{"name": "default", "clusterName": "millrace sandbox", "nodes": a.Node.Nodes(host(r))})
}

func (a *API) nodeServices(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, a.Node.Config(host(r), nil))
}

// describe adds a bucket's settings to its configuration.
func (a *API) describe(r *http.Request, bucket *engine.Bucket) object {
	description := a.Node.Config(host(r), bucket)
	description["bucketType"] = "membase"
	description["storageBackend"] = "couchstore"
	description["evictionPolicy"] = "fullEviction"
	if bucket.Ephemeral() {
		description["bucketType"], description["evictionPolicy"] = ephemeral, "noEviction"
		delete(description, "storageBackend")
	}
	description["conflictResolutionType"] = "seqno"
	description["durabilityMinLevel"] = "none"
	description["replicaNumber"] = a.Node.Map().Replicas
	description["numVBuckets"] = bucket.Partitions()
	description["quota"] = object{"ram": 0, "rawRAM": 0}
	description["controllers"] = object{}
	return description
}

func (a *API) listBuckets(w http.ResponseWriter, r *http.Request) {
	list := []object{}
	for _, bucket := range a.Engine.Buckets() {
		list = append(list, a.describe(r, bucket))
	}
	writeJSON(w, http.StatusOK, list)
}

func (a *API) getBucket(w http.ResponseWriter, r *http.Request, bucket *engine.Bucket) {
	writeJSON(w, http.StatusOK, a.describe(r, bucket))
}

// createBucket ignores sizing fields, but refuses a type of bucket that would behave differently.
func (a *API) createBucket(w http.ResponseWriter, r *http.Request) {
	kind := r.PostFormValue("bucketType")
	partitions, err := strconv.Atoi(cmp.Or(r.PostFormValue("numVBuckets"), strconv.Itoa(a.Partitions)))
	switch {
	case !slices.Contains([]string{"", "couchbase", "membase", ephemeral}, kind):
		err = fieldError{"bucketType", "must be couchbase or ephemeral: the sandbox has no other type"}
	case err != nil || partitions < 1 || partitions > topology.MaxPartitions:
		err = fieldError{"numVBuckets", fmt.Sprint("must be from 1 to ", topology.MaxPartitions)}
	default:
		err = a.Engine.CreateBucket(r.PostFormValue("name"), engine.BucketSpec{Partitions: partitions, Ephemeral: kind == ephemeral})
	}
	if err != nil {
		writeError(w, err)
		return
	}
	w.WriteHeader(http.StatusAccepted)
}

func changeBucket(change func(*engine.Bucket) error) bucketHandler {
	return func(w http.ResponseWriter, _ *http.Request, bucket *engine.Bucket) {
		if err := change(bucket); err != nil {
			writeError(w, err)
		}
	}
}

// streamConfigs sends the bucket's configuration now and after each change.
func (a *API) streamConfigs(w http.ResponseWriter, r *http.Request, bucket *engine.Bucket) {
	w.Header().Set("Content-Type", "application/json")
	for {
		replaced, moved := bucket.Manifest().Replaced(), a.Node.Map().Replaced()
		config, err := json.Marshal(a.Node.Config(host(r), bucket))
		if err == nil {
			_, err = w.Write(append(config, "\n\n\n\n"...))
		}
		if err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-replaced:
		case <-moved:
		case <-bucket.Lasts().Done():
			return
		case <-r.Context().Done():
			return
		}
	}
}
