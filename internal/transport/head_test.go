package transport

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
)

var soundHeads = []string{
	"HTTP/1.1 200 OK\r\ncontent-type:  text/event-stream \r\nTransfer-Encoding: Chunked\r\nContent-Length: 9\r\n\r\n1\r\na\r\n0\r\n\r\n",
	"HTTP/1.1 200\nX-Request-Id: a\nx-request-id: b\nContent-Length: 2\nContent-Length: 2\n\nabc",
	"HTTP/1.1 429 Slow down\r\nConnection: x, Close\r\nContent-Length: 1\r\n\r\na",
	"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 1\r\n\r\na",
	"HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na",
	"HTTP/1.1 200 OK\r\nX-Request-Id: a\r\n b\r\nX: " + strings.Repeat("x", 9000) + "\r\n\r\nuntil the close",
	"HTTP/1.1 204 No Content\r\nTransfer-Encoding: chunked\r\n\r\n",
}

// FuzzHead checks that whatever net/http reads, this reads alike.
func FuzzHead(f *testing.F) {
	for _, wire := range soundHeads {
		f.Add([]byte(wire))
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		var got Reply
		err := got.readHead(bufio.NewReader(iotest.OneByteReader(bytes.NewReader(wire))))
		want, refused := http.ReadResponse(bufio.NewReader(bytes.NewReader(wire)), nil)
		if refused != nil || strings.ContainsAny(want.Status[:1], "+-") || want.ProtoMajor == 0 {
			return
		}
		defer want.Body.Close()
		if err != nil || got.Status != want.StatusCode || got.keepAlive != (!want.Close && want.StatusCode >= http.StatusOK) {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
		for _, name := range []string{"Content-Type", "X-Request-Id"} {
			// A folded line keeps its own spaces here.
			if got, want := strings.Fields(got.Header.Get(name)), strings.Fields(want.Header.Get(name)); strings.Join(got, " ") != strings.Join(want, " ") {
				t.Fatalf("%s is %q, want %q", name, got, want)
			}
		}
		text, _ := readAll(got.body)
		if want, err := io.ReadAll(want.Body); err == nil && text != string(want) {
			t.Fatalf("the body is %q, want %q", text, want)
		}
	})
}

func TestAHeadThatLeavesItsBodyInDoubtIsRefused(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\n"
	for _, head := range []string{
		"HTTP/1.1 20 OK\r\n", "HTTP/1.1 2000\r\n", "ICY 200 OK\r\n", "\r\n", ok + " A: b\r\n", ok + "no colon\r\n", ok + "A: \x00\r\n",
		ok + "Content-Length: -1\r\n", ok + "Content-Length:\r\n", ok + "Content-Length: 1\r\nContent-Length: 2\r\n",
		ok + "Transfer-Encoding: gzip, chunked\r\n", ok + "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n",
	} {
		if err := new(Reply).readHead(bufio.NewReader(strings.NewReader(head + "\r\n"))); err == nil || !strings.Contains(err.Error(), "not HTTP") {
			t.Errorf("%q: got %v", head, err)
		}
	}
}

func TestAHeadIsReadWithoutAllocating(t *testing.T) {
	var reply Reply
	wire, in := new(strings.Reader), bufio.NewReader(nil)
	if n := testing.AllocsPerRun(10, func() {
		wire.Reset(soundHeads[0])
		in.Reset(wire)
		if err := reply.readHead(in); err != nil {
			t.Fatal(err)
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
