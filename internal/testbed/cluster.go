// Package testbed runs millrace's services and NATS as real processes on loopback, and breaks them on demand.
// Each process is the calling executable, run again.
package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"millrace/internal/client"
	"millrace/internal/tasks"
)

const user, password = "admin", "testbed-password"

// Options configure a Cluster. It always has one api.
type Options struct {
	// Dir takes the data, the config files, and LogName.
	Dir    string
	Source Source
	// NATS is the number of nodes, and of each stream's replicas.
	NATS, Producers, Consumers, Schedulers int
	// Heard, if set, is called with each line that a process prints, from many goroutines.
	Heard func(process, line string)
}

// LogName is the file that has every process's output.
const LogName = "cluster.log"

// Cluster is the processes, and the links between them.
type Cluster struct {
	Source Source
	// Client reaches the api, also after that has restarted.
	Client                                 *client.Client
	API                                    *Process
	NATS, Producers, Consumers, Schedulers []*Process

	dir       string
	heard     func(process, line string)
	log       *os.File
	processes []*Process
	links     []*link
}

// Start returns once the api answers. ctx bounds only that.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	log, err := os.Create(filepath.Join(o.Dir, LogName))
	if err != nil {
		return nil, err
	}
	c := &Cluster{Source: o.Source, dir: o.Dir, heard: o.Heard, log: log}
	if err := c.start(ctx, o); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, o Options) (err error) {
	if err := c.addNATS(o.NATS); err != nil {
		return err
	}
	if err := c.AwaitNATS(ctx); err != nil {
		return err
	}
	if c.API, err = c.startService("api", 1); err != nil {
		return err
	}
	front, err := c.newLink(c.API.listener(0))
	if err != nil {
		return err
	}
	c.Client = client.New("http://"+front.address(), user, password)
	for _, role := range []struct {
		name  string
		count int
		all   *[]*Process
	}{{"producer", o.Producers, &c.Producers}, {"scheduler", o.Schedulers, &c.Schedulers}, {"consumer", o.Consumers, &c.Consumers}} {
		for i := range role.count {
			p, err := c.startService(role.name, i+1)
			if err != nil {
				return err
			}
			*role.all = append(*role.all, p)
		}
	}
	return tasks.Poll(ctx, func() (bool, error) {
		if !c.API.Running() {
			return false, errors.New("the api has exited: see " + c.log.Name())
		}
		_, err := c.Client.List(ctx)
		return err == nil, nil
	})
}

// AddConsumer starts one more.
func (c *Cluster) AddConsumer() (*Process, error) {
	p, err := c.startService("consumer", len(c.Consumers)+1)
	if err == nil {
		c.Consumers = append(c.Consumers, p)
	}
	return p, err
}

// startService gives the service a link of its own to each NATS node.
func (c *Cluster) startService(role string, number int) (*Process, error) {
	p := c.newProcess(fmt.Sprint(role, number), "millrace")
	file := c.path(p, ".yaml")
	p.args = []string{"serve", role, "--config", file}
	var urls []string
	for _, node := range c.NATS {
		l, err := c.newLink(node.listener(clientPort), p, node)
		if err != nil {
			return nil, err
		}
		urls = append(urls, "nats://"+l.address())
	}
	config := fmt.Sprintf("api: {listen: '127.0.0.1:0', password: %s}\nhealth: {listen: '127.0.0.1:0'}\nnats: {urls: ['%s'], replicas: %d}\n",
		password, strings.Join(urls, "', '"), len(c.NATS))
	if err := os.WriteFile(file, []byte(config+c.Source.Config()), 0o600); err != nil {
		return nil, err
	}
	return p, p.Start()
}

var serviceListening = regexp.MustCompile(`msg=listening .*api=(\S+)`)

func (c *Cluster) newProcess(name, program string) *Process {
	p := &Process{Name: name, program: program}
	p.heard = func(line string) {
		c.Note(name, line)
		if addresses, found := strings.CutPrefix(line, natsListening); found {
			p.listensOn(strings.Fields(addresses)...)
		} else if match := serviceListening.FindStringSubmatch(line); match != nil {
			p.listensOn(match[1])
		}
		if c.heard != nil {
			c.heard(name, line)
		}
	}
	c.processes = append(c.processes, p)
	return p
}

// Note adds a line to the cluster's log.
func (c *Cluster) Note(from, line string) {
	_, _ = fmt.Fprintln(c.log, time.Now().Format("15:04:05.000"), from, line) // The log is only an aid.
}

// newLink makes a link that is cut when any of its ends is cut off.
func (c *Cluster) newLink(target func() string, ends ...*Process) (*link, error) {
	l, err := newLink(target)
	if err != nil {
		return nil, err
	}
	c.links = append(c.links, l)
	for _, end := range ends {
		end.links = append(end.links, l)
	}
	return l, nil
}

// Close kills every process. It leaves the source open, and the files in place.
func (c *Cluster) Close() {
	for _, p := range slices.Backward(c.processes) {
		p.Kill()
	}
	for _, l := range c.links {
		l.close()
	}
	_ = c.log.Close()
}
