package launch

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// supervisorName does not say loadline, so that killing every process of that name still stops the engine.
const supervisorName = "engine-supervisor"

// grace is how long an engine has between SIGTERM and SIGKILL.
const grace = 3 * time.Second

// IsSupervisor reports whether this process was started to run Supervise.
func IsSupervisor() bool { return len(os.Args) == 1 && os.Args[0] == supervisorName }

// Supervise runs the command that arrives on standard input, and ends it and all its children when that input closes.
// A process that is killed can clean nothing up, but the system closes its pipes: hence a second process.
// Standard error carries the engine's log, and standard output how it ended, if it did so by itself.
func Supervise() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	engine, err := startEngine()
	if err != nil {
		fmt.Print(err)
		return
	}
	exited, abandoned := make(chan struct{}), make(chan struct{})
	go func() {
		_ = engine.Wait() // ProcessState says more
		close(exited)
	}()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // any end of the input means the same
		close(abandoned)
	}()
	select {
	case <-exited:
		fmt.Print(engine.ProcessState)
	case <-abandoned:
	case <-signals:
	}
	stopChildren(exited)
}

func startEngine() (*exec.Cmd, error) {
	var c command
	if err := gob.NewDecoder(os.Stdin).Decode(&c); err != nil {
		return nil, err
	}
	for _, variable := range c.Env { // set here, so that a PATH finds the program
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	if err := adoptOrphans(); err != nil {
		return nil, err
	}
	engine := exec.Command(c.Args[0], c.Args[1:]...)
	engine.Stdout, engine.Stderr = os.Stderr, os.Stderr
	return engine, engine.Start()
}
