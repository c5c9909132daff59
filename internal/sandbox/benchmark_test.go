package sandbox_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
)

// The benchmarks run gocbcore and the sandbox in one process, so their figures include the client.

const partitions, writesInFlight = 1024, 1024

// sampleDocuments returns distinct JSON documents of about 1 KB.
func sampleDocuments() (docs [][]byte) {
	for range 1000 {
		doc := []byte(`{"type":"order"`)
		for i := 0; len(doc) < 1000; i++ {
			doc = fmt.Appendf(doc, `,"field_%d":"item %x of the order","count_%d":%d`, i, rand.Uint64(), i, rand.IntN(1000))
		}
		docs = append(docs, append(doc, '}'))
	}
	return docs
}

// pipeline keeps many writes in flight.
type pipeline struct {
	client
	slots chan struct{}
}

func (c client) pipelined() pipeline { return pipeline{c, make(chan struct{}, writesInFlight)} }

func (p pipeline) done(err error) {
	if err != nil {
		p.t.Error(err)
	}
	<-p.slots
}

func (p pipeline) set(key, value []byte) {
	p.slots <- struct{}{}
	_, err := p.Set(gocbcore.SetOptions{CollectionID: p.collection, Key: key, Value: value},
		func(_ *gocbcore.StoreResult, err error) { p.done(err) })
	if err != nil {
		p.done(err)
	}
}

var marker = []gocbcore.SubDocOp{
	setXattr("_eventing.fiid", `"function"`), setMacro("_eventing.cas", "Mutation.CAS"),
	setMacro("_eventing.seqno", "Mutation.seqno"), setMacro("_eventing.crc", "Mutation.value_crc32c"),
}

func (p pipeline) setMarked(key, value []byte) {
	p.slots <- struct{}{}
	_, err := p.MutateIn(gocbcore.MutateInOptions{
		CollectionID: p.collection, Key: key, Flags: memd.SubdocDocFlagMkDoc,
		Ops: append(slices.Clip(marker), gocbcore.SubDocOp{Op: memd.SubDocOpSetDoc, Value: value}),
	}, func(_ *gocbcore.MutateInResult, err error) { p.done(err) })
	if err != nil {
		p.done(err)
	}
}

func (p pipeline) wait() {
	for range writesInFlight {
		p.slots <- struct{}{}
	}
}

// counter passes on mutations and counts streams that end.
type counter struct {
	gocbcore.StreamObserver
	onMutation func(key, value []byte)
	running    sync.WaitGroup
}

func (*counter) SnapshotMarker(gocbcore.DcpSnapshotMarker)       {}
func (*counter) SeqNoAdvanced(gocbcore.DcpSeqNoAdvanced)         {}
func (*counter) CreateCollection(gocbcore.DcpCollectionCreation) {}
func (c *counter) Mutation(m gocbcore.DcpMutation)               { c.onMutation(m.Key, m.Value) }
func (c *counter) End(gocbcore.DcpStreamEnd, error)              { c.running.Done() }

// openAll opens a stream on every vBucket.
func (d dcpClient) openAll(r request, onMutation func(key, value []byte)) *counter {
	observer := &counter{onMutation: onMutation}
	var opening sync.WaitGroup
	for r.vb = 0; r.vb < partitions; r.vb++ {
		opening.Add(1)
		observer.running.Add(1)
		_, err := d.openFor(observer, r, func(_ []gocbcore.FailoverEntry, err error) {
			assert.NoError(d.t, err)
			opening.Done()
		})
		require.NoError(d.t, err)
	}
	opening.Wait()
	return observer
}

func startFullSize(b *testing.B) (*sandbox.Server, client, dcpClient) {
	server := open(b, sandbox.Options{Partitions: partitions})
	c := connect(b, server.KVAddr(), func(config *gocbcore.AgentConfig) { config.CompressionConfig.Enabled = false })
	return server, c, connectDCP(b, server.KVAddr())
}

// BenchmarkBulk loads b.N documents, streams them, and copies them in two ways. Run it with -benchtime=1000000x.
func BenchmarkBulk(b *testing.B) {
	server, c, dcp := startFullSize(b)
	source, docs := c.in(server, "app", "source"), sampleDocuments()
	measure := func(unit string, work func()) {
		began := time.Now()
		work()
		b.ReportMetric(float64(b.N)/time.Since(began).Seconds(), unit)
	}
	backfill := func(onMutation func(key, value []byte)) {
		dcp.openAll(untilNow.only(source.collection), onMutation).running.Wait()
	}
	measure("set/s", func() {
		p := source.pipelined()
		for i := range b.N {
			p.set([]byte(numbered(i)), docs[i%len(docs)])
		}
		p.wait()
	})
	measure("backfill/s", func() {
		streamed := 0
		backfill(func(_, _ []byte) { streamed++ })
		require.Equal(b, b.N, streamed)
	})
	measure("copy/s", func() {
		p := c.in(server, "app", "copy").pipelined()
		backfill(p.set)
		p.wait()
	})
	measure("marked-copy/s", func() {
		p := c.in(server, "app", "marked").pipelined()
		backfill(p.setMarked)
		p.wait()
	})
}

// BenchmarkLive times b.N writes, made at 5,000 a second, from the client's call to its DCP callback.
func BenchmarkLive(b *testing.B) {
	_, c, dcp := startFullSize(b)
	p, docs, began := c.pipelined(), sampleDocuments(), time.Now()
	arrived := make(chan time.Duration, b.N)
	dcp.openAll(request{}, func(key, _ []byte) {
		sent, _ := strconv.ParseInt(string(key), 10, 64)
		arrived <- time.Since(began) - time.Duration(sent)
	})
	b.ReportMetric(time.Since(began).Seconds()*1000, "ms-to-open")
	for i, first := 0, time.Now(); i < b.N; i++ {
		time.Sleep(time.Until(first.Add(time.Duration(i) * time.Second / 5000)))
		p.set(strconv.AppendInt(nil, int64(time.Since(began)), 10), docs[i%len(docs)])
	}
	delays := make([]time.Duration, b.N)
	for i := range delays {
		delays[i] = <-arrived
	}
	p.wait()
	slices.Sort(delays)
	b.ReportMetric(float64(delays[b.N/2].Microseconds()), "µs-p50")
	b.ReportMetric(float64(delays[b.N*99/100].Microseconds()), "µs-p99")
}
