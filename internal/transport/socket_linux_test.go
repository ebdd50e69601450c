package transport

import (
	"io"
	"net"
	"net/netip"
	"testing"
	"time"
)

// pair returns a connection that is not yet served, and the server's end of it.
func pair(t *testing.T) (Poller, Socket, *net.TCPConn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	poller, err := NewPoller(1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(poller.Close)
	c, err := poller.Dial(t.Context(), listener.Addr().String(), netip.Addr{})
	if err != nil {
		t.Fatal(err)
	}
	server, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return poller, c, server.(*net.TCPConn)
}

// serve runs reader to its end.
func serve(t *testing.T, poller Poller, c Socket, reader func()) {
	done := make(chan struct{})
	if err := poller.Serve(c, func() { defer close(done); reader() }); err != nil {
		t.Fatal(err)
	}
	<-done
}

func TestLateReader(t *testing.T) {
	poller, c, server := pair(t)
	if _, ok := c.(*kernelSocket); !ok {
		t.Fatal("the kernel refused to stamp arrivals")
	}
	buffer := make([]byte, 100)
	write := func(text string) (before, after time.Time) {
		before = time.Now()
		_, _ = io.WriteString(server, text)
		return before, time.Now()
	}
	serve(t, poller, c, func() {
		for range 200 { // the kernel turns stamps on in the background
			write("warm")
			if _, _ = c.Read(buffer); c.Arrival().Lag == 0 {
				break
			}
			time.Sleep(5 * ms)
		}
		if c.Arrival().Lag > 0 {
			t.Error("the kernel stamped none of 200 arrivals, so a late read would move every figure")
			return
		}
		time.Sleep(50 * ms)
		before, after := write("two events in one write")
		time.Sleep(100 * ms)
		_, _ = c.Read(buffer)
		if at := c.Arrival().At; at.Before(before.Add(-ms)) || at.After(after.Add(50*ms)) || c.Blur() != 0 {
			t.Errorf("one write, read late: stamped %v after it, with blur %v", at.Sub(before), c.Blur())
		}

		write("one event")
		time.Sleep(100 * ms)
		write("and another")
		if n, _ := c.Read(buffer); n == len("one eventand another") && c.Blur() < 99*ms {
			t.Errorf("two writes 100 ms apart, in one read: blur %v", c.Blur())
		}
	})
}

func TestUnseen(t *testing.T) {
	swallow := func(server *net.TCPConn) { _, _ = io.ReadFull(server, make([]byte, len("request"))) }
	for name, test := range map[string]struct {
		before, after func(*net.TCPConn) // the request
		want          bool
	}{
		"closed before it came": {before: func(s *net.TCPConn) { s.Close() }, want: true},
		"reset before it came":  {before: func(s *net.TCPConn) { _ = s.SetLinger(0); s.Close() }, want: true},
		"shut with it unread":   {after: func(s *net.TCPConn) { _ = s.CloseWrite(); s.Close() }, want: true},
		"read, then closed":     {after: func(s *net.TCPConn) { swallow(s); s.Close() }},
		"read, then reset":      {after: func(s *net.TCPConn) { swallow(s); _ = s.SetLinger(0); s.Close() }},
	} {
		poller, c, server := pair(t)
		act := func(step func(*net.TCPConn)) {
			if step != nil {
				step(server)
			}
			time.Sleep(20 * ms)
		}
		serve(t, poller, c, func() {
			act(test.before)
			c.Begin(time.Now())
			_, _ = io.WriteString(c, "request")
			act(test.after)
			if _, err := c.Read(make([]byte, 10)); c.Unseen(err)() != test.want {
				t.Errorf("%s: after %v, Unseen should be %v", name, err, test.want)
			}
		})
	}
}
