package deploy

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience = time.Minute

// host stands in for the container engine: it runs a service's commands as processes of this machine.
type host struct {
	t       *testing.T
	project *types.Project
	binary  string
	// addresses maps each HOST:PORT of the file to one on loopback.
	addresses map[string]string
}

func newHost(t *testing.T) *host {
	project, err := load(t, secrets)
	require.NoError(t, err)
	h := &host{t, project, filepath.Join(t.TempDir(), "millrace"), map[string]string{}}
	output, err := exec.Command("go", "-C", "../..", "build", "-o", h.binary, "./cmd/millrace").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return h
}

func (h *host) listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(h.t, err)
	h.t.Cleanup(func() { _ = listener.Close() })
	return listener
}

var address = regexp.MustCompile(`[\w.-]+:\d+\b`)

// A container has its own loopback, which own maps.
type container struct {
	*host
	service types.ServiceConfig
	own     map[string]string
}

func (h *host) container(service string) *container {
	return &container{h, h.project.Services[service], map[string]string{"127.0.0.1:8097": "127.0.0.1:0", "0.0.0.0:8096": "127.0.0.1:0"}}
}

// localise maps addresses and mounted paths. It lets no unknown address through.
func (c *container) localise(text string) string {
	for _, volume := range c.service.Volumes {
		if rest, ok := strings.CutPrefix(text, volume.Target); ok && volume.Type == types.VolumeTypeBind {
			return volume.Source + rest
		}
	}
	return address.ReplaceAllStringFunc(text, func(written string) string {
		local := c.own[written] + c.addresses[written]
		require.NotEmpty(c.t, local, "nothing listens at %s", written)
		return local
	})
}

func (c *container) command(argv ...string) *exec.Cmd {
	command := exec.Command(strings.Replace(argv[0], "millrace", c.binary, 1))
	for _, arg := range argv[1:] {
		command.Args = append(command.Args, c.localise(arg))
	}
	command.Dir, command.Env = c.t.TempDir(), []string{"PATH=" + os.Getenv("PATH")}
	for name, value := range c.service.Environment {
		command.Env = append(command.Env, name+"="+c.localise(*value))
	}
	return command
}

// main is what the container runs. millrace is the entry point of our image.
func (c *container) main() *exec.Cmd {
	if c.service.Entrypoint != nil {
		return c.command(slices.Concat(c.service.Entrypoint, c.service.Command)...)
	}
	return c.command(append([]string{"millrace"}, c.service.Command...)...)
}

func (h *host) finish(command *exec.Cmd) string {
	output, err := command.CombinedOutput()
	require.NoError(h.t, err, "%s: %s", command, output)
	return string(output)
}

// launch returns the groups of pattern, once the process has printed it. At the test's end, SIGTERM must stop it cleanly.
func (h *host) launch(command *exec.Cmd, pattern string) []string {
	output, err := os.Create(filepath.Join(h.t.TempDir(), "output"))
	require.NoError(h.t, err)
	printed := func() []byte {
		text, _ := os.ReadFile(output.Name())
		return text
	}
	command.Stdout, command.Stderr = output, output
	require.NoError(h.t, command.Start())
	h.t.Cleanup(func() {
		assert.NoError(h.t, command.Process.Signal(syscall.SIGTERM))
		assert.NoError(h.t, command.Wait())
		assert.NoError(h.t, output.Close())
		h.t.Logf("%s:\n%s", command, printed())
		assert.False(h.t, bytes.Contains(printed(), []byte("name no setting")), "a variable is misspelt")
	})
	wanted := regexp.MustCompile(pattern)
	require.Eventually(h.t, func() bool { return wanted.Match(printed()) }, patience, 10*time.Millisecond)
	return wanted.FindStringSubmatch(string(printed()))[1:]
}

// up starts one of our services, and waits for its health check.
func (h *host) up(service string) *container {
	c := h.container(service)
	listening := h.launch(c.main(), `(?:api=(\S+) .*)?health=(\S+)\n`)
	if c.own["127.0.0.1:8097"] = listening[1]; listening[0] != "" {
		h.addresses[service+":8096"] = listening[0]
	}
	check := c.service.HealthCheck.Test
	require.Equal(h.t, "CMD", check[0], "the image has no shell")
	require.Eventually(h.t, func() bool { return c.command(check[1:]...).Run() == nil }, patience, 20*time.Millisecond)
	return c
}
