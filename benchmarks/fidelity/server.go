//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Load is what the server expects and how it answers. Requests that ask for
// another number of tokens, as a client's preflight does, are answered but not logged.
type Load struct {
	Requests  int
	Rate      float64 // requests a second
	Tokens    int
	TTFT, Gap time.Duration
	TLS       bool
}

// reference is a completions server that does nothing but keep time. It logs when each request
// reached the host and when each chunk left. All its times are wall-clock nanoseconds, as the kernel's stamps are.
type reference struct {
	load     Load
	loops    []*loop
	mark     func(Mark)
	requests atomic.Int64 // that are logged
}

// loop is one thread of the server. The kernel deals the connections among them.
type loop struct {
	*reference
	listener int
	tls      *tls.Config
	set      *epollSet
	conns    []*conn    // by descriptor
	shaken   chan *conn // past their handshake
	// Waits are constant, so each queue is in order of time.
	firsts, laters queue
	log            *serverLog
	input, output  []byte
}

// listen opens a port on loopback. mark is called when the load has become steady, and when its last request comes.
func listen(load Load, threads int, mark func(Mark)) (*reference, netip.AddrPort, error) {
	s, address := &reference{load: load, mark: mark}, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}
	for range threads {
		l := &loop{reference: s, log: newLog(load.Requests / threads), shaken: make(chan *conn, 1<<15), input: make([]byte, 64<<10)}
		if err := l.listen(address); err != nil {
			return nil, netip.AddrPort{}, err
		}
		s.loops = append(s.loops, l)
	}
	return s, netip.AddrPortFrom(netip.AddrFrom4(address.Addr), uint16(address.Port)), nil
}

// listen fills in the port, if the address has none.
func (s *loop) listen(address *unix.SockaddrInet4) (err error) {
	if s.set, err = newEpollSet(); err != nil {
		return err
	}
	if s.listener, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0); err != nil {
		return err
	}
	if err := errors.Join( // accepted sockets inherit the options
		unix.SetsockoptInt(s.listener, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1),
		unix.SetsockoptInt(s.listener, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1),
		unix.SetsockoptInt(s.listener, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		unix.Bind(s.listener, address), unix.Listen(s.listener, 1<<15), s.set.Add(s.listener),
	); err != nil {
		return err
	}
	bound, err := unix.Getsockname(s.listener)
	if err != nil {
		return err
	}
	if address.Port = bound.(*unix.SockaddrInet4).Port; s.load.TLS {
		s.tls, err = selfSigned()
	}
	return err
}

// Serve answers until ctx ends, and returns what it logged. The process is meant to end then.
func (s *reference) Serve(ctx context.Context) (Summary, error) {
	var running sync.WaitGroup
	failures := make([]error, len(s.loops))
	for i, l := range s.loops {
		running.Go(func() { failures[i] = l.run(ctx) })
	}
	running.Wait()
	all := newLog(s.load.Requests)
	for _, l := range s.loops {
		all.add(l.log)
	}
	return all.summary(s.load), errors.Join(failures...)
}

// count notes a request that is logged, and makes the marks.
func (s *reference) count() {
	lasts := s.load.TTFT + time.Duration(s.load.Tokens)*s.load.Gap
	if n := int(s.requests.Add(1)); n == s.load.Requests || n == 1+int(lasts.Seconds()*s.load.Rate) {
		var cpu unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &cpu) // this clock always exists
		mark := Mark{At: time.Now(), CPU: time.Duration(cpu.Nano()) / time.Duration(len(s.loops))}
		for _, l := range s.loops {
			mark.Chunks += int(l.log.chunks.Load())
		}
		s.mark(mark)
	}
}

func (s *loop) run(ctx context.Context) error {
	for ctx.Err() == nil {
		wait := time.Duration(min(s.firsts.due(), s.laters.due()) - now())
		events, err := s.set.Wait(min(wait, time.Millisecond))
		if err != nil {
			return err
		}
		for _, event := range events {
			if int(event.Fd) == s.listener {
				s.accept()
			} else {
				s.receive(s.conns[event.Fd])
			}
		}
		for len(s.shaken) > 0 {
			s.adopt(<-s.shaken)
		}
		// A bounded turn, so that new requests are seen even when chunks are always due.
		for range 64 {
			next := &s.firsts
			if s.laters.due() < next.due() {
				next = &s.laters
			}
			at := now()
			if next.due() > at {
				break
			}
			s.sendChunk(next.pop(), at)
		}
	}
	return nil
}

func now() int64 { return time.Now().UnixNano() }

func (s *loop) accept() {
	fd, _, err := unix.Accept4(s.listener, unix.SOCK_NONBLOCK)
	if err != nil {
		return
	}
	c := &conn{socket: socket{fd: fd}}
	if c.stream = &c.socket; s.tls == nil {
		s.adopt(c)
		return
	}
	go func() {
		if err := c.shakeHands(s.tls); err == nil {
			s.shaken <- c
		}
	}()
}

func (s *loop) adopt(c *conn) {
	for len(s.conns) <= c.fd {
		s.conns = append(s.conns, nil)
	}
	if s.conns[c.fd] = c; s.set.Add(c.fd) != nil {
		c.close()
	} else if s.tls != nil {
		s.receive(c) // the handshake may have read the request too
	}
}

func (s *loop) receive(c *conn) {
	for !c.closed {
		n, err := c.stream.Read(s.input)
		if wait, ok := errors.AsType[net.Error](err); ok && wait.Timeout() {
			return
		} else if err != nil {
			c.close()
			return
		}
		c.request = append(c.request, s.input[:n]...)
		head, body, whole := bytes.Cut(c.request, []byte("\r\n\r\n"))
		if whole && len(body) >= numberAfter(bytes.ToLower(head), "content-length:") {
			s.answer(c, head, body)
			c.request = c.request[:0]
			return
		}
	}
}

// numberAfter returns the whole number that follows key, or 0.
func numberAfter(text []byte, key string) (n int) {
	_, rest, _ := bytes.Cut(text, []byte(key))
	for _, digit := range bytes.TrimLeft(rest, " ") {
		if digit < '0' || digit > '9' {
			break
		}
		n = 10*n + int(digit-'0')
	}
	return n
}

func (s *loop) answer(c *conn, head, body []byte) {
	plain := func(status, body string) {
		fmt.Fprintf(c.stream, "HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", status, len(body), body)
	}
	switch {
	case bytes.HasPrefix(head, []byte("POST /v1/completions ")):
		c.tokens, c.sent, c.due = max(numberAfter(body, `"max_tokens":`), 1), 0, c.arrived+int64(s.load.TTFT)
		c.prompt = bytes.Count(body, []byte(" ")) + 1
		if c.logged = c.tokens == s.load.Tokens; c.logged {
			s.log.request(c.arrived)
			s.count()
		}
		s.firsts.push(c)
	case bytes.HasPrefix(head, []byte("GET /v1/models ")):
		plain("200 OK", `{"object":"list","data":[{"id":"reference","object":"model"}]}`)
	case bytes.HasPrefix(head, []byte("GET /health ")):
		plain("200 OK", "{}")
	default:
		plain("404 Not Found", "{}")
	}
}

// sendChunk makes one write. The first has the head too, and the last has the usage and the end.
func (s *loop) sendChunk(c *conn, at int64) {
	if c.closed {
		return
	}
	out := s.output[:0]
	if c.sent == 0 {
		out = append(out, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"...)
	}
	if c.sent++; c.sent < c.tokens {
		out = appendToken(out, c.sent, "null")
	} else {
		out = appendToken(out, c.sent, `"length"`)
		out = appendEnd(out, c.prompt, c.tokens)
	}
	s.output = out
	if _, err := c.stream.Write(out); err != nil {
		if !errors.Is(err, io.ErrClosedPipe) {
			s.log.blocked++
		}
		c.close()
		return
	}
	if c.logged {
		s.log.chunk(c, at)
	}
	if c.last = at; c.sent < c.tokens {
		c.due += int64(s.load.Gap)
		s.laters.push(c)
	}
}

type queue []*conn

func (q *queue) push(c *conn) { *q = append(*q, c) }

func (q *queue) pop() (c *conn) {
	c, *q = (*q)[0], (*q)[1:]
	return c
}

func (q *queue) due() int64 {
	if len(*q) == 0 {
		return 1 << 62
	}
	return (*q)[0].due
}
