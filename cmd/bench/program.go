package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"millrace/internal/client"
	"millrace/internal/datadir"
	"millrace/internal/tasks"
)

// program is the millrace executable, as people run it, in a folder of its own.
type program struct {
	path, dir string
	// The rest belong to its dev, while that runs.
	dev     *exec.Cmd
	address datadir.Address
	client  *client.Client
}

// buildProgram returns the path of the executable.
func buildProgram(ctx context.Context, dir string) (string, error) {
	path := filepath.Join(dir, "millrace")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", path, "millrace/cmd/millrace").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build millrace: %w\n%s", err, output)
	}
	return path, nil
}

// command leaves out the environment, which might name another server.
func (p *program) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, p.path, args...)
	command.Dir, command.Env, command.Stderr = p.dir, []string{}, os.Stderr
	return command
}

func (p *program) run(ctx context.Context, args ...string) ([]byte, error) {
	return p.command(ctx, args...).Output()
}

// startDev returns once dev is ready.
func (p *program) startDev(ctx context.Context) error {
	p.dev = p.command(ctx, "dev", "--listen", "127.0.0.1:0", "--kv-listen", "127.0.0.1:0")
	output, err := p.dev.StdoutPipe()
	if err == nil {
		err = p.dev.Start()
	}
	if err != nil {
		return err
	}
	// It prints nothing until it has published its address.
	if _, err := output.Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("dev did not start: %w", err)
	}
	go io.Copy(io.Discard, output) //nolint:errcheck // It only keeps the pipe from filling.
	if p.address, err = datadir.Find(filepath.Join(p.dir, datadir.Default)); err != nil {
		return err
	}
	p.client = client.New(p.address.URL, p.address.User, p.address.Password)
	return tasks.Poll(ctx, func() (bool, error) {
		_, err := p.request(ctx, http.MethodGet, "/readyz", nil)
		if errors.Is(err, errRefused) {
			return false, nil
		}
		return true, err
	})
}

func (p *program) stopDev() error {
	dev := p.dev
	if p.dev = nil; dev == nil || dev.Process == nil {
		return nil
	}
	return errors.Join(dev.Process.Signal(syscall.SIGTERM), dev.Wait())
}

var errRefused = errors.New("the request was refused")

func (p *program) request(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, p.address.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(p.address.User, p.address.Password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%w: %s", errRefused, answer)
	}
	return answer, err
}
