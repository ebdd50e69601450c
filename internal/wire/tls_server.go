package wire

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/peer"
)

const (
	tlsHandshakeByte = 0x16
	sameKeygen       = "use the coordinator.pem and agent.pem of one `loadline keygen`"
)

// IsLoopback reports whether addr cannot be reached from another host. An in-memory address cannot.
func IsLoopback(addr net.Addr) bool {
	tcp, ok := addr.(*net.TCPAddr)
	return !ok || tcp.IP.IsLoopback()
}

// ServerTLS returns the coordinator's side of the handshake; bundle is nil for one without TLS.
//
// A peer that proves nothing still gets a connection, so that it can be told
// why it is refused and can ask for the health check. The server must therefore
// ask Admit before it reads any other call. refused hears of handshakes that
// fail before that.
func ServerTLS(bundle *Bundle, refused func(from net.Addr, why error)) credentials.TransportCredentials {
	return &serverTLS{TransportCredentials: insecure.NewCredentials(), bundle: bundle, refused: refused}
}

// Admit says why the peer of a call may not act as an agent, or returns nil.
func Admit(ctx context.Context) error {
	if from, ok := peer.FromContext(ctx); ok {
		if checked, ok := from.AuthInfo.(admission); ok {
			return checked.refusal
		}
	}
	return errors.New("its connection was never checked")
}

type admission struct{ refusal error }

func (admission) AuthType() string { return "loadline" }

type serverTLS struct {
	credentials.TransportCredentials
	bundle  *Bundle
	refused func(net.Addr, error)
}

func (s *serverTLS) Clone() credentials.TransportCredentials { return s }

func (s *serverTLS) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if _, overTCP := raw.RemoteAddr().(*net.TCPAddr); !overTCP {
		return raw, admission{}, nil // an agent in this process
	}
	reader := bufio.NewReaderSize(raw, 16)
	conn := &readerConn{raw, reader}
	first, err := reader.Peek(1)
	if err != nil {
		return nil, nil, err
	}
	switch speaksTLS := first[0] == tlsHandshakeByte; {
	case s.bundle == nil && speaksTLS:
		err := errors.New("it has credentials and the coordinator has none; pass --credentials to both or to neither")
		s.refused(raw.RemoteAddr(), err)
		_, _ = io.WriteString(raw, "no TLS here\n") // anything but TLS tells the agent why
		linger(raw)
		return nil, nil, err
	case s.bundle == nil:
		return conn, admission{}, nil
	case !speaksTLS:
		return limited(conn), admission{errors.New("it has no credentials; start it with --credentials agent.pem")}, nil
	}
	secured := tls.Server(conn, &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{"h2"}, Certificates: []tls.Certificate{s.bundle.own},
		ClientAuth: tls.RequestClientCert, SessionTicketsDisabled: true,
	})
	if err := secured.Handshake(); err != nil {
		if strings.Contains(err.Error(), "tls: ") { // and not a mere hang-up
			s.refused(raw.RemoteAddr(), fmt.Errorf("it did not accept the coordinator's credentials (%w); %s", err, sameKeygen))
		}
		return nil, nil, err
	}
	if err := s.bundle.check(secured.ConnectionState().PeerCertificates, Agent); err != nil {
		return limited(secured), admission{fmt.Errorf("%w; %s", err, sameKeygen)}, nil
	}
	return secured, admission{}, nil
}

// linger waits for the peer to hang up. Closing on unread bytes would reset the connection and could lose our reply.
func linger(conn net.Conn) {
	_ = conn.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = io.CopyN(io.Discard, conn, 1<<16)
}

// limited ends a stranger's connection after far more than a refusal or a health check takes.
func limited(conn net.Conn) net.Conn { return &readerConn{conn, io.LimitReader(conn, 256<<10)} }

type readerConn struct {
	net.Conn
	reader io.Reader
}

func (c *readerConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
