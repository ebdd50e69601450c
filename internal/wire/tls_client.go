package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// ClientTLS returns the agent's side of the handshake with the coordinator on
// host; bundle is nil for one without TLS. refused hears of a failure that
// dialling again will not mend, which gRPC itself reports only as text.
func ClientTLS(bundle *Bundle, host string, refused func(why error)) credentials.TransportCredentials {
	if bundle == nil {
		return insecure.NewCredentials()
	}
	config := &tls.Config{
		MinVersion: tls.VersionTLS13,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &bundle.own, nil
		},
		InsecureSkipVerify: true, // VerifyConnection does it all, since either of two names will do
		VerifyConnection: func(state tls.ConnectionState) error {
			err := bundle.checkCoordinator(state, host)
			if err != nil {
				refused(fmt.Errorf("%w; %s", err, sameKeygen))
			}
			return err
		},
	}
	return &clientTLS{TransportCredentials: credentials.NewTLS(config), refused: refused}
}

func (b *Bundle) checkCoordinator(state tls.ConnectionState, host string) error {
	if err := b.check(state.PeerCertificates, Coordinator); err != nil {
		return err
	}
	leaf := state.PeerCertificates[0]
	if leaf.VerifyHostname(string(Coordinator)) != nil && leaf.VerifyHostname(host) != nil {
		return fmt.Errorf("its certificate names neither %s nor %s", host, Coordinator)
	}
	return nil
}

type clientTLS struct {
	credentials.TransportCredentials
	refused func(error)
}

func (c *clientTLS) Clone() credentials.TransportCredentials { return c }

func (c *clientTLS) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := c.TransportCredentials.ClientHandshake(ctx, authority, raw)
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		c.refused(errors.New("it does not speak TLS; pass --credentials to both sides or to neither"))
	}
	return conn, info, err
}
