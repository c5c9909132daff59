package testbed

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"millrace/internal/cli"
	"millrace/internal/stack"
)

// asVariable makes this executable act as the program that it names.
const asVariable = "TESTBED_AS"

// RunChildIfAsked must be the first call of any executable that starts a Cluster.
func RunChildIfAsked() {
	stack.RunWorkerIfAsked()
	program := os.Getenv(asVariable)
	if program == "" {
		return
	}
	go func() {
		// The pipe closes when the parent dies. A frozen group is then an orphan, which the kernel hangs up.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	if program == "nats" {
		os.Exit(runNATS(ctx, os.Args[1]))
	}
	os.Exit(cli.Run(ctx, os.Args[1:], cli.Process{Stdin: strings.NewReader(""), Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Environ: os.Environ()}))
}

// Process is a NATS node or a service, with a process group of its own that its workers share.
// One goroutine at a time may start, stop or signal it.
type Process struct {
	Name    string
	program string
	args    []string
	// links are all that join it to the rest, and routes those of them that join NATS nodes.
	links, routes []*link
	// heard takes each line of its output.
	heard func(line string)

	pid    int
	exited chan struct{}
	exit   error

	mu        sync.Mutex
	addresses []string
}

// Start runs the process, with the data that it had before. It does not wait until it is ready.
func (p *Process) Start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	command := exec.Command(self, p.args...)
	command.Env = append(os.Environ(), asVariable+"="+p.program)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, noInput := command.StdinPipe()
	output, noOutput := command.StdoutPipe()
	command.Stderr = command.Stdout
	if err := errors.Join(noInput, noOutput, command.Start()); err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	p.pid, p.exited = command.Process.Pid, make(chan struct{})
	go func() {
		defer close(p.exited)
		for lines := bufio.NewReader(output); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				break
			}
			p.heard(strings.TrimSpace(line))
		}
		p.listensOn()
		p.exit = command.Wait()
	}()
	return nil
}

// Running is true of a frozen process too.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.exited != nil
	}
}

// Kill is kill -9, of its workers too. It returns once they are gone.
func (p *Process) Kill() {
	if p.signal(syscall.SIGKILL) {
		<-p.exited
	}
}

// Stop sends SIGTERM and waits. It fails unless the process exits with status 0.
func (p *Process) Stop() error {
	if !p.Running() || syscall.Kill(p.pid, syscall.SIGTERM) != nil {
		return fmt.Errorf("%s is not running", p.Name)
	}
	if <-p.exited; p.exit != nil {
		return fmt.Errorf("stop %s: %w", p.Name, p.exit)
	}
	return nil
}

// Freeze is SIGSTOP, of its workers too.
func (p *Process) Freeze() (thaw func()) {
	p.signal(syscall.SIGSTOP)
	return func() { p.signal(syscall.SIGCONT) }
}

// CutOff parts a service from NATS, or a NATS node from its clients and its peers.
func (p *Process) CutOff(how Cut) (mend func()) { return cut(p.links, how) }

// CutRoutes parts a NATS node from its peers, while clients still reach it.
func (p *Process) CutRoutes(how Cut) (mend func()) { return cut(p.routes, how) }

func (p *Process) signal(s syscall.Signal) (sent bool) {
	return p.Running() && syscall.Kill(-p.pid, s) == nil
}

func (p *Process) listensOn(addresses ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.addresses = addresses
}

// listener returns a function that gives the nth address that the process listens on now, or "".
func (p *Process) listener(n int) func() string {
	return func() string {
		p.mu.Lock()
		defer p.mu.Unlock()
		if n >= len(p.addresses) {
			return ""
		}
		return p.addresses[n]
	}
}
