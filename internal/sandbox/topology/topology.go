// Package topology describes the sandbox to clients as a cluster of one node.
package topology

import (
	"fmt"
	"maps"
	"net/url"
	"sync"

	"millrace/internal/sandbox/engine"
)

const (
	// Version is the Couchbase release whose behaviour the sandbox follows.
	Version = "7.6.0-0000-community"
	// clusterCompatibility is that release as major<<16 | minor.
	clusterCompatibility = 7<<16 | 6
)

// Object is a JSON object.
type Object = map[string]any

// Node is where the sandbox listens.
type Node struct {
	KVPort, MgmtPort int
	// Epoch grows with each start, since the ports may have changed.
	Epoch int
	// Others is shared by every copy of the Node.
	Others *Services
}

// Services are the ports of services that another server provides. The zero value has none.
type Services struct {
	mu       sync.Mutex
	ports    Object
	revision uint64
}

// Advertise replaces the services, which are named as in a cluster map.
func (s *Services) Advertise(port int, names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ports = Object{}
	for _, name := range names {
		s.ports[name] = port
	}
	s.revision++
}

func (s *Services) addTo(ports Object) (revision uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(ports, s.ports)
	return s.revision
}

// Nodes is the cluster's member list. Host is the name by which the client reached it.
func (n Node) Nodes(host string) []Object {
	return []Object{{
		"hostname": fmt.Sprintf("%s:%d", host, n.MgmtPort), "ports": Object{"direct": n.KVPort},
		"thisNode": true, "status": "healthy", "clusterMembership": "active", "services": []string{"kv"},
		"version": Version, "clusterCompatibility": clusterCompatibility,
	}}
}

// Config is the cluster's configuration, with the bucket's unless that is nil.
func (n Node) Config(host string, bucket *engine.Bucket) Object {
	services := Object{"kv": n.KVPort, "mgmt": n.MgmtPort}
	revision := 1 + n.Others.addTo(services)
	config := Object{
		"rev": revision, "revEpoch": n.Epoch,
		"nodesExt":               []Object{{"thisNode": true, "services": services}},
		"clusterCapabilitiesVer": []int{1, 0}, "clusterCapabilities": Object{},
	}
	if bucket == nil {
		return config
	}
	manifest, name := bucket.Manifest(), url.PathEscape(bucket.Name())
	config["rev"] = revision + 1 + manifest.UID
	config["name"] = bucket.Name()
	config["uuid"] = bucket.UUID()
	config["uri"] = "/pools/default/buckets/" + name
	config["streamingUri"] = "/pools/default/bucketsStreaming/" + name
	config["nodeLocator"] = "vbucket"
	config["nodes"] = n.Nodes(host)
	config["collectionsManifestUid"] = engine.Hex(manifest.UID)
	config["bucketCapabilitiesVer"] = ""
	config["bucketCapabilities"] = []string{
		"collections", "durableWrite", "tombstonedUserXAttrs", "subdoc.ReplaceBodyWithXattr", "subdoc.ReviveDocument",
		"subdoc.DocumentMacroSupport", "dcp.IgnorePurgedTombstones", "preserveExpiry",
		"dcp", "cbhello", "touch", "cccp", "nodesExt", "xattr",
	}
	config["vBucketServerMap"] = Object{
		"hashAlgorithm": "CRC", "numReplicas": 0,
		"serverList": []string{fmt.Sprintf("%s:%d", host, n.KVPort)},
		"vBucketMap": make([][1]int, bucket.Partitions()),
	}
	return config
}
