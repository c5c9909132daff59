// Package topology describes the sandbox to clients as a cluster of one or two nodes.
package topology

import (
	"fmt"
	"net/url"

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

// Pools is a management port's first answer to a client.
func Pools() Object {
	return Object{"isEnterprise": false, "implementationVersion": Version, "pools": []Object{{"name": "default", "uri": "/pools/default"}}}
}

// Node is one member of a cluster.
type Node struct {
	*Cluster
	Index int
}

// Active reports whether the node has the active copy of a vBucket.
func (n Node) Active(vb uint16) bool { return int(n.Map().Active[vb]) == n.Index }

// Nodes is the cluster's member list. Host is the name by which the client reached it.
func (n Node) Nodes(host string) []Object { return n.members(n.Map(), host) }

func (n Node) members(m *Map, host string) (members []Object) {
	for i, ports := range m.Nodes {
		members = append(members, Object{
			"hostname": fmt.Sprintf("%s:%d", host, ports.Mgmt), "ports": Object{"direct": ports.KV},
			"thisNode": i == n.Index, "status": "healthy", "clusterMembership": "active", "services": []string{"kv"},
			"version": Version, "clusterCompatibility": clusterCompatibility,
		})
	}
	return members
}

// Superseded reports whether Config has changed since the version that a client holds.
func (n Node) Superseded(bucket *engine.Bucket, epoch, revision uint64) bool {
	return bucket == nil || epoch != uint64(n.epoch) || revision != n.Map().revisionWith(bucket.Manifest())
}

func (m *Map) revisionWith(manifest *engine.Manifest) uint64 { return m.revision + 1 + manifest.UID }

// Config is the cluster's configuration, with the bucket's unless that is nil.
func (n Node) Config(host string, bucket *engine.Bucket) Object {
	m := n.Map()
	var nodes []Object
	var servers []string
	for i, ports := range m.Nodes {
		nodes = append(nodes, m.extended(i, i == n.Index))
		servers = append(servers, fmt.Sprintf("%s:%d", host, ports.KV))
	}
	config := Object{
		"rev": m.revision, "revEpoch": n.epoch, "nodesExt": nodes,
		"clusterCapabilitiesVer": []int{1, 0}, "clusterCapabilities": Object{},
	}
	if bucket == nil {
		return config
	}
	manifest, name := bucket.Manifest(), url.PathEscape(bucket.Name())
	config["rev"] = m.revisionWith(manifest)
	config["name"] = bucket.Name()
	config["uuid"] = bucket.UUID()
	config["uri"] = "/pools/default/buckets/" + name
	config["streamingUri"] = "/pools/default/bucketsStreaming/" + name
	config["nodeLocator"] = "vbucket"
	config["nodes"] = n.members(m, host)
	config["collectionsManifestUid"] = engine.Hex(manifest.UID)
	config["bucketCapabilitiesVer"] = ""
	config["bucketCapabilities"] = []string{
		"collections", "durableWrite", "tombstonedUserXAttrs", "subdoc.ReplaceBodyWithXattr", "subdoc.ReviveDocument",
		"subdoc.DocumentMacroSupport", "dcp.IgnorePurgedTombstones", "preserveExpiry",
		"dcp", "cbhello", "touch", "cccp", "nodesExt", "xattr",
	}
	copies := make([][]int, bucket.Partitions())
	for vb := range copies {
		copies[vb] = m.copies(vb)
	}
	config["vBucketServerMap"] = Object{"hashAlgorithm": "CRC", "numReplicas": m.Replicas, "serverList": servers, "vBucketMap": copies}
	return config
}
