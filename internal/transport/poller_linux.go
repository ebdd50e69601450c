package transport

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// kernelPoller deals connections to loops that share nothing, one for each core.
type kernelPoller struct {
	loops   []*loop
	dealt   atomic.Uint64
	running sync.WaitGroup
	// keeper is a socket that asks for stamps. The kernel takes a moment to turn
	// them on for the first such socket, and turns them off after the last.
	keeper int
}

// NewPoller returns the best poller for this system. It reads on as many as loops cores at once.
func NewPoller(loops int) (Poller, error) {
	keeper, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	p := &kernelPoller{keeper: keeper}
	if unix.SetsockoptInt(keeper, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1) != nil {
		p.Close()
		return NewPortablePoller(), nil
	}
	for range loops {
		l, err := newLoop()
		if err != nil {
			p.Close()
			return nil, err
		}
		p.loops = append(p.loops, l)
		p.running.Go(l.run)
	}
	return p, nil
}

func (p *kernelPoller) Dial(ctx context.Context, address string, source netip.Addr) (Socket, error) {
	var connecting time.Time
	var once sync.Once // the addresses of a name may be tried side by side
	began := time.Now()
	tcp, err := dial(ctx, net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
		once.Do(func() { connecting = time.Now() })
		return raw.Control(func(fd uintptr) {
			// Without stamps, reads report their own lag. Without the late choice of a port, there are fewer ports.
			_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
			// With any range of its own, a socket takes odd ports as readily as even ones.
			// Otherwise every dial past half of the ports first searches through that half.
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_LOCAL_PORT_RANGE, 1)
			if source.IsValid() {
				_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1)
			}
		})
	}}, address, source)
	if err != nil {
		return nil, err
	}
	c, err := newKernelSocket(tcp)
	if err != nil {
		tcp.Close()
		return nil, err
	}
	took := time.Since(began)
	c.setup = Setup{RoundTrip: took, Waited: took}
	// A SYN that had to be repeated met a full backlog, and then the whole wait is the server's.
	if info, err := tcpInfo(c.fd); err == nil && info.Total_retrans == 0 && info.Rtt > 0 {
		c.setup.RoundTrip = min(time.Duration(info.Rtt)*time.Microsecond, took)
		c.setup.Waited = c.setup.RoundTrip
		if _, err := netip.ParseAddrPort(address); err != nil { // so is the wait for a name
			c.setup.Waited += connecting.Sub(began)
		}
	}
	return c, nil
}

func (p *kernelPoller) Serve(conn Socket, reader func()) error {
	c := conn.(*kernelSocket)
	err := c.detach()
	if err == nil {
		c.reader = reader
		err = p.loops[p.dealt.Add(1)%uint64(len(p.loops))].add(c)
	}
	if err != nil {
		c.Close()
	}
	return err
}

func (p *kernelPoller) Behind() bool { return slices.ContainsFunc(p.loops, (*loop).behind) }

func (p *kernelPoller) Stamps() (source string, clockStepped bool) {
	var balance int64
	for _, l := range p.loops {
		balance += l.stampBalance.Load()
		clockStepped = clockStepped || l.clockStepped.Load()
	}
	if balance < 0 { // some sandboxes accept the option and stamp nothing
		return UserStamps, clockStepped
	}
	return KernelStamps, clockStepped
}

func (p *kernelPoller) Close() {
	for _, l := range p.loops {
		l.closing.Store(true)
		l.wake()
	}
	p.running.Wait()
	for _, l := range p.loops {
		l.close()
	}
	unix.Close(p.keeper)
}

// Ports is the number of ephemeral ports that one source address has for one destination.
func Ports() int {
	var low, high int
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if _, err := fmt.Sscan(string(text), &low, &high); err != nil {
		return 65535
	}
	return high - low + 1
}
