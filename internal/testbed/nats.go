package testbed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/broker"
	"millrace/internal/tasks"
)

// A node prints natsListening and then its addresses, in this order.
const (
	natsListening = "listening on "

	clientPort, monitorPort, routePort = 0, 1, 2
)

func runNATS(ctx context.Context, configFile string) (status int) {
	options, err := server.ProcessConfigFile(configFile)
	var node *server.Server
	if err == nil {
		options.NoSigs = true
		node, err = server.NewServer(options)
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	node.ConfigureLogger()
	node.Start()
	if !node.ReadyForConnections(time.Minute) {
		return 1
	}
	fmt.Println(natsListening+node.Addr().String(), node.MonitorAddr(), node.ClusterAddr())
	<-ctx.Done()
	node.Shutdown()
	return 0
}

// addNATS makes nodes with the server's default limits, which reach each other only through links.
func (c *Cluster) addNATS(count int) error {
	for i := range count {
		node := c.newProcess(fmt.Sprint("nats", i+1), "nats")
		node.args = []string{c.path(node, ".conf")}
		c.NATS = append(c.NATS, node)
	}
	// Nodes dial the addresses that their peers advertise, which would go around the links.
	deadEnd, err := c.newLink(func() string { return "" })
	if err != nil {
		return err
	}
	for _, node := range c.NATS {
		var routes []string
		for _, peer := range c.NATS {
			if peer == node {
				continue
			}
			l, err := c.newLink(peer.listener(routePort), node, peer)
			if err != nil {
				return err
			}
			node.routes, peer.routes = append(node.routes, l), append(peer.routes, l)
			routes = append(routes, `"nats://`+l.address()+`"`)
		}
		config := fmt.Sprintf("server_name: %s\nlisten: \"127.0.0.1:-1\"\nhttp: \"127.0.0.1:-1\"\njetstream { store_dir: %q }\n", node.Name, c.path(node, ""))
		if count > 1 {
			config += fmt.Sprintf("cluster { name: testbed, listen: \"127.0.0.1:-1\", advertise: %q, no_advertise: true, ping_interval: \"2s\", routes: [%s] }\n",
				deadEnd.address(), strings.Join(routes, ", "))
		}
		if err := errors.Join(os.WriteFile(node.args[0], []byte(config), 0o600), node.Start()); err != nil {
			return err
		}
	}
	return nil
}

// AwaitNATS returns once every node says that its streams have leaders and are up to date.
func (c *Cluster) AwaitNATS(ctx context.Context) error {
	path := "/healthz"
	if len(c.NATS) == 1 {
		// A power cut can leave the folder of a half-made stream, which a lone node reports for ever.
		path += "?js-server-only=true"
	}
	for _, node := range c.NATS {
		if err := tasks.Poll(ctx, func() (bool, error) { return healthy(ctx, node.listener(monitorPort)(), path), nil }); err != nil {
			return fmt.Errorf("wait for %s: %w", node.Name, err)
		}
	}
	return nil
}

// Connect reaches NATS directly, until a node restarts. The caller closes the connection.
func (c *Cluster) Connect() (jetstream.JetStream, error) {
	var urls []string
	for _, node := range c.NATS {
		urls = append(urls, "nats://"+node.listener(clientPort)())
	}
	return broker.Connect(broker.Address{URL: strings.Join(urls, ","), Replicas: len(urls)}, "testbed")
}

func healthy(ctx context.Context, address, path string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if address == "" || err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// SaveStores copies the nodes' stores as they are at one instant. powerCut kills the nodes and takes
// their stores back to that instant, as if nothing had been synced since. It does not start them again.
func (c *Cluster) SaveStores(nodes ...*Process) (powerCut func() error, err error) {
	for _, node := range nodes {
		defer node.Freeze()()
	}
	for _, node := range nodes {
		if err := os.CopyFS(c.path(node, ".saved"), os.DirFS(c.path(node, ""))); err != nil {
			return nil, fmt.Errorf("save the store of %s: %w", node.Name, err)
		}
	}
	return func() (err error) {
		for _, node := range nodes {
			node.Freeze()
		}
		for _, node := range nodes {
			node.Kill()
			err = errors.Join(err, os.RemoveAll(c.path(node, "")), os.Rename(c.path(node, ".saved"), c.path(node, "")))
		}
		return err
	}, nil
}

func (c *Cluster) path(p *Process, suffix string) string { return filepath.Join(c.dir, p.Name+suffix) }
