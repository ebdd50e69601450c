package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/netip"
	"time"
)

const maxHead = 1 << 20

// ProtocolError says that a reply is not the HTTP that was asked for.
type ProtocolError string

func (e ProtocolError) Error() string { return string(e) }

// Conn carries one request at a time.
type Conn struct {
	Socket Socket
	// Setup is how long the dial and the handshake took.
	Setup time.Duration

	out    io.Writer
	source source
	in     *bufio.Reader
	reply  Reply
}

// source limits what a reply's head may read, and goes on reporting its first error.
type source struct {
	io.Reader
	left int64
	err  error
}

func (s *source) Read(p []byte) (n int, err error) {
	if s.err == nil && s.left <= 0 {
		s.err = ProtocolError("the reply's headers are longer than the limit of 1 MiB")
	}
	if s.err != nil {
		return 0, s.err
	}
	n, s.err = s.Reader.Read(p)
	s.left -= int64(n)
	return n, s.err
}

// Dial connects and shakes hands. The caller must serve the socket, or close it.
func (e *Endpoint) Dial(ctx context.Context, poller Poller) (*Conn, error) {
	began := time.Now()
	var from netip.Addr
	if len(e.sources) > 0 {
		from = e.sources[e.dials.Add(1)%uint64(len(e.sources))]
	}
	address := e.address
	if resolved := e.resolved.Load(); resolved != nil {
		address = *resolved
	}
	sock, err := poller.Dial(ctx, address, from)
	if err != nil {
		e.resolved.Store(nil)
		return nil, err
	}
	e.resolved.Store(new(sock.RemoteAddr().String()))
	var stream io.ReadWriter = sock
	if e.tls != nil {
		if stream, err = e.secure(ctx, sock); err != nil {
			sock.Close()
			return nil, err
		}
	}
	c := &Conn{Socket: sock, Setup: time.Since(began), out: stream, source: source{Reader: stream, left: math.MaxInt64}}
	c.in, c.reply.sock = bufio.NewReader(&c.source), sock
	return c, nil
}

func (e *Endpoint) secure(ctx context.Context, sock Socket) (*tls.Conn, error) {
	if e.tunnel != nil {
		defer context.AfterFunc(ctx, sock.Interrupt)()
		if _, err := sock.Write(e.tunnel); err != nil {
			return nil, fmt.Errorf("proxy: %w", err)
		}
		//nolint:bodyclose // what follows the head is the tunnel
		answer, err := http.ReadResponse(bufio.NewReader(io.LimitReader(sock, maxHead)), nil)
		if err != nil {
			return nil, fmt.Errorf("proxy: %w", err)
		}
		if answer.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("the proxy refused a tunnel: %s", answer.Status)
		}
	}
	secured := tls.Client(sock, e.tls)
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return secured, nil
}

// Send writes an encoded request without blocking. The reader learns of any failure.
func (c *Conn) Send(request []byte, now time.Time) {
	c.Socket.Begin(now)
	if _, err := c.out.Write(request); err != nil {
		c.Socket.Interrupt()
	}
}

// Await waits for the first byte of a reply, or for the connection to end.
func (c *Conn) Await() error {
	_, err := c.in.Peek(1)
	return err
}

// ReadReply reads a reply's head. The result holds until the next call.
func (c *Conn) ReadReply() (*Reply, error) {
	c.source.left = maxHead
	for {
		switch err := c.reply.readHead(c.in); {
		case err != nil:
			return nil, err
		case c.reply.Status/100 != 1 || c.reply.Status == http.StatusSwitchingProtocols:
			c.source.left = math.MaxInt64
			return &c.reply, nil
		}
	}
}

// Reply is a reply whose body is still to be read.
type Reply struct {
	Status int
	Header Header
	// Sent is when the request left. Only Post sets it.
	Sent time.Time

	sock      Socket
	keepAlive bool
	body      body
}

// Next returns the next bytes of the body as soon as there are any. They hold
// until the next call. A clean end is io.EOF, and a cut one is another error.
func (r *Reply) Next() ([]byte, error) { return r.body.next() }

// Arrived is when the bytes that Next returned last reached this host.
func (r *Reply) Arrived() time.Time { return r.sock.Arrival().At }

// Ended reports whether Reusable has nothing to wait for.
func (r *Reply) Ended() bool { return !r.keepAlive || r.body.buffered() }

// Reusable reads past what is left of the body, and reports whether the connection can take another request.
func (r *Reply) Reusable() bool {
	for r.keepAlive {
		if _, err := r.Next(); err != nil {
			return err == io.EOF && r.body.in.Buffered() == 0 //nolint:errorlint // a wrapped EOF is not a clean end
		}
	}
	return false
}

// Post sends one request on a connection of its own, and calls read with the reply.
func (e *Endpoint) Post(ctx context.Context, body []byte, read func(*Reply) error) error {
	poller, err := NewPoller(1)
	if err != nil {
		return err
	}
	defer poller.Close()
	c, err := e.Dial(ctx, poller)
	if err != nil {
		return err
	}
	sent, done := make(chan time.Time, 1), make(chan error, 1)
	if err := poller.Serve(c.Socket, func() {
		reply, err := c.ReadReply()
		if err == nil {
			reply.Sent = <-sent
			err = read(reply)
		}
		done <- err
	}); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.Socket.Interrupt)()
	request := e.Encode(nil, body, "")
	now := time.Now()
	c.Send(request, now)
	sent <- now
	if err = <-done; err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
