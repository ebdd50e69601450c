//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// floorClient is the least that a load client can do: on one thread, over
// connections made beforehand, it sends on time, reads and discards.
type floorClient struct {
	address string
	set     *epollSet
	idle    []int
	due     []time.Time // by descriptor; zero once the first chunk has come
}

// runFloor sends the load at even intervals, and returns the p99 TTFT in milliseconds, from the scheduled instants.
func runFloor(address string, load Load) (float64, error) {
	set, err := newEpollSet()
	if err != nil {
		return 0, err
	}
	c := &floorClient{address: address, set: set}
	lasts := load.TTFT + time.Duration(load.Tokens)*load.Gap
	for range int(1.1*load.Rate*lasts.Seconds()) + 8 {
		if err := c.dial(); err != nil {
			return 0, err
		}
	}
	body := fmt.Sprintf(`{"prompt":"a","max_tokens":%d}`, load.Tokens)
	request := fmt.Appendf(nil, "POST /v1/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	ttfts, buffer := make([]float64, 0, load.Requests), make([]byte, 64<<10)
	start := time.Now().Add(100 * time.Millisecond)
	for sent, ended := 0, 0; ended < load.Requests; {
		wait := time.Second
		if sent < load.Requests {
			due := start.Add(time.Duration(float64(sent) / load.Rate * float64(time.Second)))
			if wait = time.Until(due); wait <= 0 {
				if err := c.send(request, due); err != nil {
					return 0, err
				}
				sent++
			}
		}
		events, err := set.Wait(wait)
		if err != nil {
			return 0, err
		}
		for _, event := range events {
			n, err := unix.Read(int(event.Fd), buffer)
			if n <= 0 {
				return 0, errors.Join(errors.New("the server closed a connection"), err)
			}
			if due := &c.due[event.Fd]; !due.IsZero() {
				ttfts, *due = append(ttfts, time.Since(*due).Seconds()*1e3), time.Time{}
			}
			if bytes.HasSuffix(buffer[:n], []byte("\r\n0\r\n\r\n")) {
				c.idle, ended = append(c.idle, int(event.Fd)), ended+1
			}
		}
	}
	return quantile(ttfts, 0.99), nil
}

func (c *floorClient) dial() error {
	conn, err := net.Dial("tcp", c.address)
	if err != nil {
		return err
	}
	fd, err := detach(conn)
	if err != nil {
		return err
	}
	for len(c.due) <= fd {
		c.due = append(c.due, time.Time{})
	}
	c.idle = append(c.idle, fd)
	return c.set.Add(fd)
}

func (c *floorClient) send(request []byte, due time.Time) error {
	if len(c.idle) == 0 {
		if err := c.dial(); err != nil {
			return err
		}
	}
	fd := c.idle[len(c.idle)-1]
	c.idle, c.due[fd] = c.idle[:len(c.idle)-1], due
	_, err := unix.Write(fd, request)
	return err
}
