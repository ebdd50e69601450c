package loadcore

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/api"
)

// Turn says when one request of a session falls due, and how its body is made.
// Turns are named by their Slot.Turn. A stored body holds only what its turn
// adds, and what the session has said before is put in at From.
type Turn struct {
	// After names the earlier turns that it waits for. The first turn has none, and every other has some.
	After []int
	// Think is the pause after the last of their replies has ended.
	Think time.Duration

	// The turn's own text is the bytes of its stored body from From up to To.
	From, To int
	// History is how many turns just before it are put in. Each gives its own text,
	// BeforeReply, the engine's reply if it is Quoted, and AfterReply.
	History                 int
	Quoted                  bool
	BeforeReply, AfterReply string
	// Otherwise the first Shared bytes of the whole text of turn Base are put in.
	Base, Shared int
}

// StoredTurn is a turn whose body is read when it is needed, so that a session that thinks holds little memory.
type StoredTurn struct {
	Turn
	Body                     *io.SectionReader
	AskedPrompt, AskedOutput int
}

// Affinity is how a router is told which requests belong to one session.
type Affinity struct {
	// Header, unless empty, carries Prefix and the index of the session's first turn.
	Header, Prefix string
	// TokenHeader, unless empty, is one that the router sets on a reply. Later turns send its latest value back.
	TokenHeader string
}

// check refuses a turn that could never fall due, or whose body could not be made.
func (t *StoredTurn) check(number int) error {
	earlier := func(turn int) bool { return 0 < turn && turn < number }
	switch {
	case (number == 1) != (len(t.After) == 0) || slices.ContainsFunc(t.After, func(turn int) bool { return !earlier(turn) }) || t.Think < 0:
		return errors.New("must wait for earlier turns of its session, unless it is the first")
	case t.Body == nil || t.From < 0 || t.To < t.From || int64(t.To) > t.Body.Size():
		return errors.New("has a text that is not within its body")
	case t.History < 0 || t.History >= number || t.Shared < 0 || t.Shared > 0 && !earlier(t.Base):
		return errors.New("repeats turns that do not come before it")
	}
	return nil
}

// composer makes the bodies of later turns. Its buffers serve one after another.
type composer struct{ own, body, quoted []byte }

// compose returns the body of the last of turns, which holds until the next call, and the digest of its stored part.
func (c *composer) compose(turns []StoredTurn, replies []string) (body []byte, stored Digest, err error) {
	last := len(turns) - 1
	t := &turns[last]
	if c.own, err = appendRange(c.own[:0], t.Body, 0, int(t.Body.Size())); err != nil {
		return nil, stored, err
	}
	if body, err = appendShared(append(c.body[:0], c.own[:t.From]...), turns, t.Base, t.Shared); err != nil {
		return nil, stored, err
	}
	for i := last - t.History; i < last; i++ {
		said := &turns[i]
		if body, err = appendRange(body, said.Body, said.From, said.To); err != nil {
			return nil, stored, err
		}
		c.quoted = api.AppendString(c.quoted[:0], replies[i])
		body = append(append(append(body, said.BeforeReply...), c.quoted[1:len(c.quoted)-1]...), said.AfterReply...)
	}
	body = append(body, c.own[t.From:]...)
	c.body = body
	return body, sha256.Sum256(c.own), nil
}

// appendShared appends the first size bytes of a turn's whole text.
func appendShared(buf []byte, turns []StoredTurn, number, size int) ([]byte, error) {
	if size == 0 {
		return buf, nil
	}
	t := &turns[number-1]
	own := max(size-t.Shared, 0)
	if own > t.To-t.From {
		return nil, fmt.Errorf("turn %d has no %d bytes to share", number, size)
	}
	buf, err := appendShared(buf, turns, t.Base, size-own)
	if err != nil {
		return nil, err
	}
	return appendRange(buf, t.Body, t.From, t.From+own)
}

func appendRange(buf []byte, body io.ReaderAt, from, to int) ([]byte, error) {
	if from == to {
		return buf, nil
	}
	start := len(buf)
	buf = slices.Grow(buf, to-from)[:start+to-from]
	_, err := body.ReadAt(buf[start:], int64(from))
	return buf, err
}
