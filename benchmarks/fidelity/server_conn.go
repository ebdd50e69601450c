//go:build linux

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// conn is a connection and the stream that it is sending.
type conn struct {
	socket
	stream  io.ReadWriter // the socket, or TLS over it
	closed  bool
	request []byte

	logged               bool
	prompt, tokens, sent int
	due, last            int64
}

func (c *conn) close() {
	c.closed = true
	unix.Close(c.fd)
}

// shakeHands blocks in the runtime's poller, on a copy of the socket.
func (c *conn) shakeHands(config *tls.Config) error {
	fd, err := unix.Dup(c.fd)
	if err != nil {
		c.close()
		return err
	}
	c.blocking = os.NewFile(uintptr(fd), "handshake")
	secured := tls.Server(&c.socket, config)
	if err = errors.Join(secured.Handshake(), c.blocking.Close()); err != nil {
		c.close()
	}
	c.stream, c.blocking, c.arrived = secured, nil, now()
	return err
}

// socket never blocks, except during a handshake. crypto/tls calls only Read and Write.
type socket struct {
	net.Conn
	fd       int
	blocking *os.File
	arrived  int64 // the kernel's stamp on the latest read
	control  [4]int64
}

func (s *socket) Read(p []byte) (int, error) {
	if s.blocking != nil {
		return s.blocking.Read(p)
	}
	control := unsafe.Slice((*byte)(unsafe.Pointer(&s.control)), unsafe.Sizeof(s.control))
	n, controlLen, _, _, err := unix.Recvmsg(s.fd, p, control, 0)
	switch {
	case errors.Is(err, unix.EAGAIN):
		return 0, os.ErrDeadlineExceeded // crypto/tls can go on after a timeout
	case err != nil || n == 0:
		return 0, io.EOF
	case controlLen == 0:
		s.arrived = now()
	default:
		s.arrived = (*unix.Timespec)(unsafe.Pointer(&control[unix.CmsgLen(0)])).Nano()
	}
	return n, nil
}

func (s *socket) Write(p []byte) (int, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(s.fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), unix.MSG_NOSIGNAL, 0, 0)
	switch {
	case errno != 0 && errno != unix.EAGAIN:
		return 0, io.ErrClosedPipe
	case int(n) != len(p):
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func selfSigned() (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}, err
}

// eventStart makes events of the size that vLLM sends.
const eventStart = `data: {"id":"cmpl-6f1b4582a7d0c86f9c3e5d7b2a41e0c8","object":"text_completion","created":1798188528,"model":"reference","choices":[`

func appendChunk(out []byte, parts ...string) []byte {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	out = append(strconv.AppendInt(out, int64(size), 16), "\r\n"...)
	for _, part := range parts {
		out = append(out, part...)
	}
	return append(out, "\r\n"...)
}

func appendToken(out []byte, position int, finish string) []byte {
	words := [...]string{" the", " ship", " is", " loaded", " to", " her", " mark"}
	return appendChunk(out, eventStart+`{"index":0,"text":"`, words[position%len(words)],
		`","logprobs":null,"finish_reason":`, finish, `,"stop_reason":null}],"usage":null}`+"\n\n")
}

func appendEnd(out []byte, prompt, tokens int) []byte {
	out = appendChunk(out, eventStart+`],"usage":{"prompt_tokens":`, strconv.Itoa(prompt),
		`,"total_tokens":`, strconv.Itoa(prompt+tokens), `,"completion_tokens":`, strconv.Itoa(tokens), "}}\n\n")
	return append(appendChunk(out, "data: [DONE]\n\n"), "0\r\n\r\n"...)
}
