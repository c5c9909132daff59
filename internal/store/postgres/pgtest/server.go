// Package pgtest runs real PostgreSQL servers for tests and benchmarks, from the machine's initdb.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrNotInstalled means that the machine has no PostgreSQL server.
var ErrNotInstalled = errors.New("no PostgreSQL server is installed: put initdb on the PATH (Debian: apt-get install postgresql)")

// The product's role has what a managed service gives: REPLICATION, and databases of its own.
const role, password = "app", "secret"

// A Server listens on loopback, and dies with the process that launched it.
type Server struct {
	bin, dir string
	port     int
	settings []string
	process  *os.Process
	exited   chan struct{}
}

// Launch makes a cluster in a temporary folder and starts it. Settings are of the form "name=value".
func Launch(settings ...string) (_ *Server, err error) {
	s := &Server{settings: settings}
	if s.bin, err = programs(); err != nil {
		return nil, err
	}
	if s.port, err = freePort(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "pgtest"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if os.Geteuid() == 0 {
		if err := os.Chown(s.dir, nobody, nobody); err != nil {
			return nil, err
		}
	}
	initdb := s.Command("initdb", "--pgdata", s.DataDir(), "--username=postgres", "--auth-local=trust",
		"--auth-host=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w: %s", err, output)
	}
	if err := s.Start(); err != nil {
		return nil, err
	}
	return s, s.Admin("postgres", fmt.Sprintf("CREATE ROLE %s LOGIN REPLICATION PASSWORD '%s'", role, password))
}

func programs() (string, error) {
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
		if len(debian) == 0 {
			return "", ErrNotInstalled
		}
		initdb = debian[len(debian)-1]
	}
	initdb, err = filepath.EvalSymlinks(initdb)
	return filepath.Dir(initdb), err
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// PostgreSQL refuses to run as root.
const nobody = 65534

// Command prepares one of the server's programs, such as pgbench, to run as the server's user.
func (s *Server) Command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(s.bin, program), arguments...)
	command.Dir, command.SysProcAttr = s.dir, &syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return command
}

// DataDir is the cluster's folder.
func (s *Server) DataDir() string { return filepath.Join(s.dir, "data") }

// PID is the postmaster's.
func (s *Server) PID() int { return s.process.Pid }

// Start starts a server that was killed, on the same port, and returns once it answers.
func (s *Server) Start() error {
	arguments := []string{"-D", s.DataDir(), "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", s.dir}
	defaults := []string{"wal_level=logical", "fsync=off", "max_replication_slots=64", "max_wal_senders=64", "max_connections=300"}
	for _, setting := range append(defaults, s.settings...) {
		arguments = append(arguments, "-c", setting)
	}
	logPath := filepath.Join(s.dir, "log")
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	command := s.Command("postgres", arguments...)
	command.Stdout, command.Stderr = log, log
	dieWithParent(command.SysProcAttr)
	started, exited := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // The parent whose death counts is this thread.
		defer runtime.UnlockOSThread()
		defer close(exited)
		started <- command.Start()
		_ = command.Wait()
	}()
	if err := <-started; err != nil {
		return err
	}
	s.process, s.exited = command.Process, exited
	for deadline := time.After(time.Minute); s.Admin("postgres", "SELECT") != nil; {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(logPath)
		return fmt.Errorf("PostgreSQL did not start: %s", output)
	}
	return nil
}

// Kill ends every process of the server at once, with no checkpoint. The next Start recovers from the WAL.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Signal(syscall.SIGQUIT)
		<-s.exited
	}
}

// Close kills the server and removes its files.
func (s *Server) Close() {
	s.Kill()
	_ = os.RemoveAll(s.dir)
}

// Admin runs statements as the superuser, which the product never is.
func (s *Server) Admin(database string, statements ...string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, fmt.Sprintf("host=%s port=%d user=postgres dbname=%s", s.dir, s.port, database))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// CreateDatabase makes a database that the product's role owns, and returns that role's URL for it.
func (s *Server) CreateDatabase(name string) (string, error) {
	url := fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable", role, password, s.port, name)
	return url, s.Admin("postgres", "CREATE DATABASE "+name+" OWNER "+role)
}

// Copy copies a folder with its owners and modes, as a backup of a stopped server would.
func (s *Server) Copy(from, to string) error { return exec.Command("cp", "-a", from, to).Run() }
