package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/redact"
)

// Config is what the user gave.
type Config struct {
	// Command has placeholders, whose values Vary lists as NAME=A,B.
	Command string
	Vary    []string
	// Host is where the agents reach this host, and Port is 0 for a free one at each start.
	Host string
	Port int
	// Keys is told of the keys in the command and the environment.
	Keys *redact.Filter
}

// Launcher starts the settings of one command, one at a time.
type Launcher struct {
	config   Config
	template command
	settings []setting
	// started says that an earlier engine may still be letting go of the port.
	started bool
}

// New refuses whatever can be seen to be wrong before anything starts.
func New(config Config) (*Launcher, error) {
	template, err := split(config.Command)
	if err != nil {
		return nil, err
	}
	config.Keys.Add(keysOf(template, os.Environ()))
	axes, err := parseAxes(config.Vary)
	if err != nil {
		return nil, err
	}
	l := &Launcher{config: config, template: template}
	if l.settings, err = combine(axes); err != nil {
		return nil, err
	}
	if err := errors.Join(l.checkPlaceholders(axes), l.checkAddress()); err != nil {
		return nil, err
	}
	return l, l.checkSettings()
}

func (l *Launcher) checkPlaceholders(axes []axis) error {
	values, used := l.values(l.settings[0].name, ""), map[string]bool{}
	l.template.fill(values, func(name string) { used[name] = true })
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(used)) {
		if _, filled := values[name]; !filled {
			problems = append(problems, fmt.Errorf("nothing fills {%s} in --launch; add --vary %[1]s=A,B, or write {{%[1]s}} for the text itself", name))
		}
	}
	for _, a := range axes {
		if !used[a.name] {
			problems = append(problems, fmt.Errorf("--vary %s would change nothing, because --launch has no {%[1]s}", a.name))
		}
	}
	if !used["port"] && l.config.Port == 0 {
		problems = append(problems, errors.New("--launch has no {port}; write it where the engine takes its port, or say with --port which one it listens on"))
	}
	return errors.Join(problems...)
}

func (l *Launcher) checkAddress() error {
	if port := l.config.Port; port < 0 || port > 65535 {
		return fmt.Errorf("--port must be from 1 to 65535, not %d", port)
	}
	listener, err := net.Listen("tcp", l.address(0))
	if err != nil {
		return fmt.Errorf("--host must be an address of this host, where the engine runs: %w", err)
	}
	return listener.Close()
}

// checkSettings refuses a program that no setting has. One that only some lack is their own failure.
func (l *Launcher) checkSettings() (missing error) {
	found := false
	for _, s := range l.settings {
		c := l.template.fill(l.values(s.name, "0"), nil)
		if l.config.Keys.Add(keysOf(c, nil)); l.config.Keys.Text(s.name) != s.name {
			return errors.New("a value of --vary is a key, and a setting's name is stored; give the key in --launch or in the environment")
		}
		if len(c.Args) == 0 {
			return fmt.Errorf("the setting %s leaves --launch without a program", s.name)
		}
		_, missing = exec.LookPath(c.Args[0])
		found = found || missing == nil || slices.ContainsFunc(c.Env, func(v string) bool { return strings.HasPrefix(v, "PATH=") })
	}
	if !found {
		return fmt.Errorf("--launch: %w", missing)
	}
	return nil
}

// Settings names every setting, as "name=value,name=value".
func (l *Launcher) Settings() (names []string) {
	for _, s := range l.settings {
		names = append(names, s.name)
	}
	return names
}

func (l *Launcher) values(name, port string) map[string]string {
	values := map[string]string{"port": port}
	maps.Copy(values, l.settings[slices.IndexFunc(l.settings, func(s setting) bool { return s.name == name })].values)
	return values
}

func (l *Launcher) address(port int) string {
	return net.JoinHostPort(l.config.Host, strconv.Itoa(port))
}

// URL is where an engine will answer. Without a fixed port it only stands in for that of each start.
func (l *Launcher) URL() string { return "http://" + l.address(cmp.Or(l.config.Port, lowestPort)) }

// Command is a setting's command for an engine at base, quoted for a shell and with no key in it.
func (l *Launcher) Command(name, base string) string {
	port := ""
	if parsed, err := url.Parse(base); err == nil {
		port = parsed.Port()
	}
	return l.template.fill(l.values(name, port), nil).shown(l.config.Keys.Secrets())
}

// Start runs a setting's command. It does not wait for the engine to be ready.
func (l *Launcher) Start(ctx context.Context, name string) (*Engine, error) {
	port, err := l.port(ctx)
	if err != nil {
		return nil, err
	}
	l.started = true
	return start(l.template.fill(l.values(name, strconv.Itoa(port)), nil), "http://"+l.address(port), l.config.Keys)
}

// Free ports are drawn from below those that systems give to outgoing connections.
const lowestPort, ports = 20000, 10000

// port returns one at which nothing answers, so that whatever answers there later is the engine that was started.
func (l *Launcher) port(ctx context.Context) (int, error) {
	if fixed := l.config.Port; fixed != 0 {
		const letGo = 30 * time.Second
		for began := time.Now(); l.answers(fixed); time.Sleep(100 * time.Millisecond) {
			if !l.started || time.Since(began) > letGo || ctx.Err() != nil {
				return 0, fmt.Errorf("a server already answers at %s, and would be measured in place of the setting; stop it, or choose another --port", l.address(fixed))
			}
		}
		return fixed, nil
	}
	var err error
	for range 100 {
		var listener net.Listener
		port := lowestPort + rand.IntN(ports)
		if listener, err = net.Listen("tcp", l.address(port)); err == nil && listener.Close() == nil && !l.answers(port) {
			return port, nil
		}
	}
	return 0, fmt.Errorf("found no free port (%w); give one with --port", err)
}

func (l *Launcher) answers(port int) bool {
	conn, err := net.DialTimeout("tcp", l.address(port), 2*time.Second)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
