package eventlog

import (
	"bytes"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker/brokertest"
	"millrace/schema"
)

// pullLoser sends astray the pulls made during the first answer, which leaves a reader as nats.go does when it omits them.
type pullLoser struct {
	net.Conn
	pulls int
}

func (l *pullLoser) Dial(network, address string) (_ net.Conn, err error) {
	l.Conn, err = net.Dial(network, address)
	return l, err
}

func (l *pullLoser) Write(data []byte) (int, error) {
	if pull := []byte("$JS.API.CONSUMER.MSG.NEXT"); bytes.Contains(data, pull) {
		if l.pulls++; l.pulls == 2 || l.pulls == 3 {
			_, err := l.Conn.Write(bytes.Replace(data, pull, []byte("astray"), 1))
			return len(data), err
		}
	}
	return l.Conn.Write(data)
}

func TestAReaderThatIsLeftWithoutAPullMakesAnother(t *testing.T) {
	server := brokertest.Start(t)
	conn, err := nats.Connect(server.URL, nats.Token(server.Token), nats.SetCustomDialer(&pullLoser{}))
	require.NoError(t, err)
	defer conn.Close()
	astray, err := conn.SubscribeSync("astray.>")
	require.NoError(t, err)
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	lane := Lane(js, schema.Log{ID: "test"}, 0)
	require.NoError(t, lane.Create(t.Context()))
	fill(t, lane, slices.Repeat([]int{pullBytes / 10}, 40)...)

	assert.Len(t, readAfter(t, lane, schema.Place{}), 40)
	_, err = astray.NextMsg(time.Minute)
	assert.NoError(t, err, "a pull was lost")
}
